import { StoppedError } from '../no-verdict.js';
import { faultKinds, type EarlierRun, type Scenario } from '../scenario/scenario.js';
import { withoutSecrets } from '../secrets/mask.js';
import type { Gap } from '../trace/gap.js';
import { circumstancesOf } from './circumstances.js';
import type { Executor, Judged, SignedViolation } from './judged.js';
import type { Finding } from './results.js';
import { shrink, type Shrinking, type Shrunk, type Trial } from './shrink.js';
import type { Example, ViolationGroup } from './tally.js';

const CONFIRMING = { patient: true, detailed: true };
/** A trial that kills its worker costs seconds, and one in a fresh worker costs that worker's start. */
const MAX_TRIALS = { lethal: 12, fresh: 48, any: 5000 };
const STATE_ADVICE =
  'It rests on what earlier runs left behind. Release that on every path; if it is meant to last, clear it in `reset`.';
const TIME_ADVICE = 'It happens only at some times, so look first at what reads the clock.';

export interface Confirmation {
  /** Absent if it did not happen again. */
  readonly finding?: Finding;
  readonly gap?: Gap;
  /** In a fresh worker, a blocked effect stood in the way of a verdict. */
  readonly voided?: boolean;
  /** There was no time to shrink it to the end, or to run it again. */
  readonly cutShort?: boolean;
}

export interface Confirming extends Shrinking {
  readonly executor: Executor;
  readonly patient: boolean;
  /** False once the user has interrupted: what was found is then reported as it is. */
  readonly goOn: () => boolean;
}

function describe(
  { firstRun, triggers, largestAmount = 0 }: ViolationGroup,
  { scenario, passes }: Shrunk,
  { detail }: Pick<Judged, 'detail'>,
  seen: SignedViolation,
): Finding {
  const { property, signature, fix, frame, amount = Infinity, timeline = [] } = seen;
  const kinds = faultKinds(scenario);
  const changes = new Map(passes.toReversed().map((pass) => [pass.change, pass]));
  // A scenario that was not shrunk has a start time whether or not that matters.
  const restsOnTime = scenario.startsAt && passes.some((pass) => pass.scenario.startsAt !== scenario.startsAt);
  return {
    property,
    signature,
    message: largestAmount > amount ? `${seen.message} The most seen was ${largestAmount}.` : seen.message,
    fix: scenario.earlier ? STATE_ADVICE : restsOnTime ? `${TIME_ADVICE} ${fix ?? ''}`.trim() : fix,
    frame,
    foundAtRun: firstRun,
    faults: kinds.length,
    scenario: detail?.pinned ?? withoutSecrets(scenario),
    timeline,
    log: detail?.log ?? '',
    alsoTriggeredBy:
      kinds.length === 0 || scenario.earlier ? [] : [...triggers].filter((kind) => !kinds.includes(kind)).toSorted(),
    passes: withoutSecrets([...changes.values()]).toSorted(
      (a, b) => JSON.stringify(b.scenario).length - JSON.stringify(a.scenario).length,
    ),
  };
}

function notConfirmed({ property, signature, message, frame }: SignedViolation): Gap {
  return {
    kind: 'not-confirmed',
    subject: signature,
    message:
      `${property} was broken${frame ? ` at ${frame.file}:${frame.line}` : ''}, but not again in a fresh process, even after the same earlier runs: ${message} ` +
      'It rests on chance or state that loopcheck does not control. Fix it, or clear that state with `reset: () => …`.',
  };
}

/** Shrinks one group of violations, and proves the result in a fresh worker. */
class Confirmer {
  readonly #group: ViolationGroup;
  readonly #confirming: Confirming;
  /** Fresh workers are asked only once this has settled. */
  readonly #turn: Promise<unknown>;
  readonly #knownEarlier: (readonly EarlierRun[])[];
  #wanted: SignedViolation;
  #voided = false;

  constructor(
    group: ViolationGroup,
    confirming: Confirming,
    turn: Promise<unknown>,
    knownEarlier: (readonly EarlierRun[])[],
  ) {
    this.#group = group;
    this.#confirming = confirming;
    this.#turn = turn;
    this.#knownEarlier = knownEarlier;
    this.#wanted = group.violation;
  }

  /** A loop that allocates as it spins dies of whichever comes first, so any death matches any other. */
  #match({ lethal, violations }: Judged): SignedViolation | undefined {
    return lethal && this.#group.first.judged.lethal
      ? violations[0]
      : violations.find(({ signature }) => signature === this.#wanted.signature);
  }

  readonly #runFresh = async (scenario: Scenario): Promise<Judged> => {
    await this.#turn;
    return this.#confirming.executor.runFresh(scenario, { ...CONFIRMING, recordsThrows: this.#wanted.gaveUp });
  };

  #shrink(start: Scenario, inFreshWorkers: boolean): Promise<Shrunk> {
    const { executor, patient, goOn, kinds, ownShrinks } = this.#confirming;
    const mode = { patient, expectsSpin: this.#group.first.judged.lethal };
    let [trials, deaths] = [0, 0];
    const attempt = async (candidate: Scenario): Promise<Trial> => {
      const [judged] = inFreshWorkers
        ? [await executor.runFresh(candidate, mode)]
        : await executor.run([candidate], mode);
      if (!judged) return 'other';
      trials++;
      if (judged.lethal) deaths++;
      return this.#match(judged) ? 'same' : judged.violations.length === 0 && !judged.voided ? 'passes' : 'other';
    };
    const hasTrialsLeft = (): boolean =>
      deaths < MAX_TRIALS.lethal && trials < MAX_TRIALS[inFreshWorkers ? 'fresh' : 'any'];
    return shrink(start, attempt, {
      kinds: inFreshWorkers ? [] : kinds,
      ownShrinks,
      goOn: () => goOn() && hasTrialsLeft(),
    });
  }

  async #shrinkAndProve(start: Scenario, inFreshWorkers: boolean): Promise<Confirmation | undefined> {
    const shrunk = await this.#shrink(start, inFreshWorkers);
    const judged = await this.#runFresh(shrunk.scenario);
    const seen = this.#match(judged);
    if (seen && shrunk.scenario.earlier) this.#knownEarlier.unshift(shrunk.scenario.earlier);
    return seen && { finding: describe(this.#group, shrunk, judged, seen), cutShort: !this.#confirming.goOn() };
  }

  /** If the example does not happen by itself in a fresh worker, this gives what does. */
  async #confirmAlone({ scenario }: Example): Promise<Confirmation | Judged> {
    const { executor } = this.#confirming;
    // Shrinking in the search's own workers is quick, but may lean on the state that is in them.
    const quickly = (): Promise<Confirmation | undefined> =>
      this.#shrinkAndProve(scenario, scenario.earlier !== undefined);
    const isTrusted = !executor.stateful;
    const first = isTrusted ? await quickly() : undefined;
    if (first) return first;
    executor.stateful = true;
    const plain = await this.#runFresh(scenario);
    this.#voided ||= plain.voided === true;
    // The loop may break the property in another way when it is new.
    const seen = this.#match(plain) ?? plain.violations.find(({ property }) => property === this.#wanted.property);
    if (!seen) return plain;
    this.#wanted = seen;
    return (isTrusted ? undefined : await quickly()) ?? (await this.#shrinkAndProve(scenario, true)) ?? plain;
  }

  async confirm(): Promise<Confirmation> {
    const { examples, first, violation } = this.#group;
    const tried: [Example, Judged][] = [];
    for (const example of [...examples, ...(examples.some(({ judged }) => judged === first.judged) ? [] : [first])]) {
      const result = await this.#confirmAlone(example);
      if (!('violations' in result)) return result;
      tried.push([example, result]);
    }
    if (this.#voided) return { voided: true };
    this.#wanted = violation;
    const trials = {
      runFresh: this.#runFresh,
      isSame: (judged: Judged) => this.#match(judged) !== undefined,
      knownEarlier: this.#knownEarlier,
    };
    const [example, plain] = tried[0] as [Example, Judged];
    const circumstances = await circumstancesOf(example, plain, trials);
    if (circumstances === 'calendar') return {};
    const confirmation =
      circumstances === 'unknown' ? undefined : await this.#shrinkAndProve(circumstances.scenario, true);
    // Where the search did not wait for real I/O, the run that did wait has the verdict.
    return confirmation ?? (tried.every(([{ judged }]) => judged.guessedIdle) ? {} : { gap: notConfirmed(violation) });
  }
}

/**
 * Shrinks the groups side by side, but proves them in order, so that a report does not depend on timing. One that there
 * is no time for stands as it was seen.
 */
export function confirmAll(groups: Iterable<ViolationGroup>, confirming: Confirming): Promise<Confirmation[]> {
  const confirmations: Promise<Confirmation>[] = [];
  const knownEarlier: (readonly EarlierRun[])[] = [];
  for (const group of groups) {
    const confirmer = new Confirmer(group, confirming, confirmations.at(-1) ?? Promise.resolve(), knownEarlier);
    confirmations.push(
      confirmer.confirm().catch((error: unknown) => {
        if (!(error instanceof StoppedError)) throw error;
        return {
          finding: describe(group, { scenario: group.first.scenario, passes: [] }, {}, group.violation),
          cutShort: true,
        };
      }),
    );
  }
  return Promise.all(confirmations);
}
