import { ARGS_FAULTS, argsFaultSpec, type ArgsFault } from '../../scenario/faults/args-faults.js';
import { formsIn } from '../../scenario/faults/index.js';
import type { Scenario } from '../../scenario/scenario.js';
import { isOfDependency, type Swallowed } from '../../trace/swallowed.js';
import type { Prober } from './prober.js';
import type { Sketch } from './sketch.js';

// A loop may give up on any invalid call. One that tells the model of some, and dies of an error on another, meant to go on.

const tellsModel = ({ calls: [call], status }: Sketch): boolean =>
  call !== undefined && call.runs.length === 0 && call.reported && status === 'answered';

const endsAtOnce = ({ ending, status, calls: [call] }: Sketch): boolean =>
  ending === 'settled' && status !== 'answered' && call !== undefined && call.runs.length === 0 && !call.reported;

const isSameSort = (a: ArgsFault, b: ArgsFault): boolean =>
  argsFaultSpec(a.kind).renames === argsFaultSpec(b.kind).renames;

/** An error that the loop's own code made is its decision. A dependency's may be its contract, for a whole sort of mistake. */
function isAccident(error: Swallowed | undefined, mistake: ArgsFault, told: readonly ArgsFault[]): boolean {
  if (!error || (isOfDependency(error) && !error.isQuoted)) return false;
  if (/^(?:Type|Syntax|Reference)Error/.test(error.text)) return true;
  return isOfDependency(error) && told.some((other) => isSameSort(other, mistake));
}

/** Does the loop mean to give up on this invalid call? Make each mistake in a call to `tool`, and compare what follows. */
export async function fatalMistakes(prober: Prober, tool: string): Promise<ArgsFault[]> {
  const making = (spoil: ArgsFault): Scenario => ({ turns: [{ calls: [{ tool, spoil }] }] });
  const mode = { ...prober.modeFor(), patient: false };
  const [told, ending]: [ArgsFault[], ArgsFault[]] = [[], []];
  const kinds = Object.keys(ARGS_FAULTS).filter(
    (kind) => prober.profile?.sendable.includes(kind) && !prober.skips(kind),
  );
  for (const mistake of formsIn(kinds, 'args')) {
    const sketch = (await prober.look(making(mistake), mode))?.sketch;
    if (sketch && tellsModel(sketch)) told.push(mistake);
    if (sketch && endsAtOnce(sketch)) ending.push(mistake);
  }
  const fatal: ArgsFault[] = [];
  for (const mistake of told.length > 0 ? ending : []) {
    const look = await prober.look(making(mistake), { ...mode, recordsThrows: true });
    if (isAccident(look?.sketch?.swallowed, mistake, told)) fatal.push(mistake);
  }
  return fatal;
}
