import { asStartsAt } from '../../harness/hosts/node/clock/start-time.js';
import { placeOf, userFrame } from '../../harness/hosts/node/frames.js';
import type { Played } from '../../harness/hosts/node/play.js';
import type { Scene } from '../../harness/hosts/node/stage.js';
import type { Scenario } from '../../harness/scenario/scenario.js';
import { renumberTokens } from '../../harness/scenario/token.js';
import type { Judged, LocatedBlock, Mode, SignedViolation } from '../../harness/search/judged.js';
import { measure, newToolsIn, toolUsesIn } from '../../harness/search/measures.js';
import { sketchOf } from '../../harness/search/probe/sketch.js';
import { clip, withoutSecrets } from '../../harness/secrets/mask.js';
import { pinnedScenario } from '../../harness/simulator/pinned.js';
import type { Contract } from '../../harness/trace/contract.js';
import type { Gap } from '../../harness/trace/gap.js';
import { deliveredFaults, outcomeOf } from '../../harness/trace/queries.js';
import { describeSwallowed, swallowedIn } from '../../harness/trace/swallowed.js';
import type { Escape, Frame, Trace } from '../../harness/trace/trace.js';
import type { Property, Violation } from '../../harness/trace/verdict.js';
import { makesProgress } from '../../properties/makes-progress.js';
import { verdictsOn } from '../../properties/verdicts.js';
import { circumstancesOf, timelineAround } from './timeline.js';

const FIXES = {
  crash: 'Start from where that error was thrown. If that is in a dependency, try its newest release.',
  history: 'A run that fails or is cancelled must leave the history as it found it, or complete it.',
};
/** The properties that a loop breaks by giving up. */
const EXPLAINED_BY_ERRORS = ['makes-progress', 'recovers', 'runs-are-isolated', 'respects-approval'];

export function blocksOf({ origins }: Scene, traces: readonly Trace[]): LocatedBlock[] {
  const distinct = new Map(traces.flatMap(({ blocked }) => blocked).map((effect) => [effect.remedy, effect]));
  return [...distinct.values()].map((effect) => {
    const { kind, target, remedy } = effect;
    return { kind, target, remedy, frame: userFrame(origins.get(effect)) };
  });
}

/** An injected error is placed where the loop called the tool. */
function frameOf(evidence: NonNullable<Violation['evidence']>, { origins }: Scene): Frame | undefined {
  return userFrame(origins.get('route' in evidence && evidence.run ? evidence.run.id : evidence.id));
}

/** Whether a blocked effect could be what made the loop break the property. */
function mayStemFromBlock(
  property: string,
  { evidence }: Violation,
  { blocked }: Trace,
  { profile }: Contract,
): boolean {
  const suspects = blocked.filter(
    ({ inBackground, remedy }) => !inBackground && !profile?.harmlessBlocks.includes(remedy),
  );
  const escape = evidence && 'route' in evidence ? evidence : undefined;
  const isBlockedFetch = blocked.length > 0 && escape?.source === 'loop' && escape.message === 'fetch failed';
  if (isBlockedFetch || escape?.message.includes('loopcheck blocked')) return true;
  if (suspects.length === 0 || property === 'step-cap') return false;
  return escape?.source !== 'provider' && escape?.source !== 'tool';
}

function describeEscape(escape: Escape, scene: Scene): string {
  const frame = frameOf(escape, scene);
  return `${escape.name}: ${escape.message}${frame ? ` (${frame.file}:${frame.line})` : ''}`;
}

/** Turns the traces of one scenario into verdicts, and into plain data that can leave the worker. */
export class Judge {
  /** A timeline is dear, so a search makes one only for the first violation with each signature. */
  readonly #signatures = new Set<string>();

  #sign(
    property: string,
    violation: Violation,
    trace: Trace,
    scenario: Scenario,
    { scene, traces }: Played,
  ): SignedViolation {
    const { evidence, groupBy, kind, amount } = violation;
    const grouping = evidence && groupBy ? frameOf(evidence, scene) : undefined;
    const place = grouping
      ? [placeOf(grouping, scene.simulator.contract.loopFolder), ...(groupBy === 'line' ? [grouping.source] : [])]
      : [];
    const signature = [property, kind, ...place, ...(trace.followUp ? ['in the next message'] : [])].join(' | ');
    const hadTrouble = traces
      .slice(0, traces.indexOf(trace))
      .some((earlier) => outcomeOf(earlier)?.status !== 'answered');
    const hasGivenUp = EXPLAINED_BY_ERRORS.includes(property) && outcomeOf(trace)?.status !== 'answered';
    const swallowed = hasGivenUp ? swallowedIn(trace) : undefined;
    const message = clip(
      (trace.followUp ? 'In the next message: ' : '') + violation.message + describeSwallowed(swallowed),
      600,
    );
    const isCrash = property === makesProgress.name && swallowed?.isQuoted;
    const fix = isCrash ? FIXES.crash : trace.followUp && hadTrouble ? FIXES.history : violation.fix;
    const signed = { property, kind, signature, message, fix, amount, gaveUp: hasGivenUp || undefined };
    if (!scene.detailed && this.#signatures.has(signature)) return signed;
    this.#signatures.add(signature);
    const timeline = [...circumstancesOf(scenario), ...timelineAround(trace, traces, evidence)];
    const frame = (evidence && frameOf(evidence, scene)) ?? (swallowed && userFrame(scene.origins.get(swallowed.id)));
    return { ...signed, frame, timeline };
  }

  #detail(scenario: Scenario, { scene, traces }: Played, mode: Mode, log: string): NonNullable<Judged['detail']> {
    const { simulator, observations } = scene;
    const trace = traces[0] as Trace;
    const escaped = trace.escapes.map((escape) => describeEscape(escape, scene)).join('; ');
    return {
      pinned: withoutSecrets(pinnedScenario(scenario, simulator)),
      timeline: [
        ...circumstancesOf(scenario),
        ...timelineAround(scenario.next ? (traces.at(-1) as Trace) : trace, traces, {}),
      ],
      sketch: sketchOf(trace, { observations, sendable: simulator.sendable, escaped }),
      undeliverable: [...new Set(traces.flatMap(({ undeliverable }) => undeliverable))],
      log: clip(log, 10_000),
      history: mode.withHistory ? simulator.history : undefined,
    };
  }

  judge(scenario: Scenario, played: Played, properties: readonly Property[], mode: Mode, log: string): Judged {
    const { scene, traces } = played;
    const { contract, stale, tokens } = scene.simulator;
    const trace = traces[0] as Trace;
    const violations: SignedViolation[] = [];
    const held: string[] = [];
    let checked: string[] | undefined;
    let gaps: { property: string; gap: Gap }[] | undefined;
    let voided: true | undefined;
    for (const { property, trace: judgedTrace, verdict } of verdictsOn(traces, contract, properties)) {
      if (verdict.status === 'held') {
        if (!held.includes(property)) held.push(property);
        if (verdict.checked) (checked ??= []).push(...verdict.checked);
      } else if (verdict.status === 'unknown') (gaps ??= []).push({ property, gap: verdict.gap });
      else if (verdict.status !== 'violated') continue;
      else if (mayStemFromBlock(property, verdict, judgedTrace, contract)) voided = true;
      else violations.push(this.#sign(property, verdict, judgedTrace, scenario, played));
    }
    const isViolated = violations.length > 0;
    const judged: Judged = {
      detail: mode.detailed ? this.#detail(scenario, played, mode, log) : undefined,
      violations,
      held,
      checked,
      gaps,
      delivered: deliveredFaults(...traces),
      tools: toolUsesIn(trace),
      newTools: newToolsIn(trace, contract),
      measures: measure(trace),
      modelRequests: traces.reduce((sum, { requests }) => sum + requests.length, 0),
      blocked: traces.some(({ blocked }) => blocked.length > 0) ? blocksOf(scene, traces) : undefined,
      voided,
      stale,
      startedAt: isViolated ? asStartsAt(played.startedAtMs) : undefined,
      guessedIdle: (isViolated && played.guessedIdle) || undefined,
    };
    // The probe tells one run from another by its tokens.
    const isReported = !mode.probing && (mode.detailed || violations.some(({ timeline }) => timeline));
    return isReported ? renumberTokens(judged, tokens) : judged;
  }
}
