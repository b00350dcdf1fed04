import { faultKinds, STOPS, type Scenario } from '../scenario/scenario.js';
import type { Judged } from './judged.js';

/**
 * Why a scenario that broke nothing has shown nothing either. A mended loop may well end before a later fault's moment,
 * so only two things count: a part whose moment came and that could not be played, and no fault arriving at all.
 */
export function whyNotPlayed(scenario: Scenario, { detail, delivered, modelRequests }: Judged): string | undefined {
  const [undeliverable] = detail?.undeliverable ?? [];
  if (undeliverable) return undeliverable;
  const { earlier: _earlier, ...run } = scenario;
  const calls = run.turns.flatMap((turn) => turn.calls ?? []);
  const wereCallsMade = detail?.sketch.calls.some(({ asked }) => asked) || delivered.length > 0;
  // At a time or on a seed that it names, a loop may decline to work.
  if (modelRequests === 0 && (run.startsAt !== undefined || run.seed !== undefined)) return undefined;
  if (calls.length > 0 && !wereCallsMade && !STOPS.some((act) => run[act]))
    return 'no request offered a tool, so the model could make none of its calls';
  const kinds = faultKinds(run).filter((kind) => kind !== 'reply.endless-calls');
  return kinds.length > 0 && delivered.length === 0 && !stoppedShortOf(run, detail?.sketch)
    ? `${kinds[0]} never reached the loop`
    : undefined;
}

/** Whether the loop took at least one step, and ended or refused a call before the first fault's turn. */
function stoppedShortOf({ turns }: Scenario, sketch: NonNullable<Judged['detail']>['sketch'] | undefined): boolean {
  const faulty = turns.findIndex((turn) => faultKinds({ turns: [turn] }).length > 0);
  const isRuledOut =
    turns[faulty]?.calls?.some(({ spoil, edge }) => spoil !== undefined || edge !== undefined) === true;
  return (
    isRuledOut ||
    (faulty > 0 && sketch !== undefined && sketch.steps > 0 && sketch.steps <= faulty && sketch.status !== 'answered')
  );
}
