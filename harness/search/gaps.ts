import { kindsIn, specOf } from '../scenario/faults/index.js';
import type { Scenario } from '../scenario/scenario.js';
import { skipsTool, type Contract, type Profile } from '../trace/contract.js';
import type { Gap } from '../trace/gap.js';
import { count } from '../trace/words.js';
import type { Target } from './probe/prober.js';
import type { Tally } from './tally.js';

/** A gap, with the scenarios that would close it where the search merely did not get to them. */
export interface OpenQuestion {
  readonly gap: Gap;
  readonly scenarios?: readonly Scenario[];
}

/** What a search was meant to check. */
export interface Scope {
  readonly contract: Contract;
  readonly profile: Profile;
  readonly targets: readonly Target[];
  /** The fault kinds that the loop file does not leave out. */
  readonly kinds: readonly string[];
  readonly properties: readonly string[];
}

const quoted = JSON.stringify;

function notFaulted(name: string, why: string, closing: string): Gap {
  return {
    kind: 'tool-not-faulted',
    subject: name,
    message: `No fault reached the tool ${name}${why}. ${closing}, or leave it out with skipTool: [${quoted(name)}].`,
  };
}

function notChecked(subject: string, why: string, closing: string): Gap {
  return { kind: 'not-checked', subject, message: `${subject} was not checked: ${why}. ${closing}.` };
}

export function neverExercised(property: string): Gap {
  return notChecked(
    property,
    'it returned "not-exercised" in every scenario',
    `Add a scenario that brings its situation about to \`scenarios\`, or leave it out with skip: [${quoted(property)}]`,
  );
}

export function voidedByBlock(scenarios: number): Gap {
  return {
    kind: 'not-checked',
    subject: 'blocked side effects',
    message: `In ${count(scenarios, 'scenario')} the loop went wrong after a side effect was blocked, which is not its fault. Give the tool a \`standIn\`, or let the effect through.`,
  };
}

function* unfaultedTools(
  { contract, profile, targets, kinds }: Scope,
  { coverage, newTools }: Tally,
): Generator<OpenQuestion> {
  const faults = kindsIn(kinds, 'tool').map((kind) => ({ kind }));
  const needsFault = (name: string): boolean =>
    faults.length > 0 &&
    !coverage.tools[name]?.faults.length &&
    !skipsTool(contract, name) &&
    !Object.hasOwn(contract.endsOn, name);
  const bringIntoReach = (name: string): string =>
    `Name its function in reach: ["./FILE#${name}"], pass it through \`tools\`, give \`handlers\` for its HTTP calls or valid \`args\``;
  const handoffs = new Set(profile.tools.flatMap(({ via }) => via));
  for (const { name, sites, asksModel, isReplyFormat } of profile.tools) {
    if (sites.length === 0 && needsFault(name) && !handoffs.has(name) && !asksModel && !isReplyFormat)
      yield { gap: notFaulted(name, ', as loopcheck saw no function run for it', bringIntoReach(name)) };
  }
  for (const { tool, meeting } of targets) {
    // The first fault is one that any site can have, unless it is left out.
    const scenarios = faults.slice(0, 1).map((fault) => meeting([fault]));
    if (needsFault(tool)) yield { gap: notFaulted(tool, '', 'Leave fewer faults out of `skipFault`'), scenarios };
  }
  for (const [tool, turns] of newTools) {
    const scenarios = [{ turns: [...turns, { calls: [{ tool, faults: faults.slice(0, 1) }] }] }];
    if (needsFault(tool))
      yield { gap: notFaulted(tool, ', which only some runs offer', bringIntoReach(tool)), scenarios };
  }
}

function* failingTools({ targets }: Scope, { succeededTools, coverage }: Tally): Generator<OpenQuestion> {
  for (const { tool, healthy } of targets) {
    if (succeededTools.has(tool)) continue;
    const key = /^[\w$]+$/.test(tool) ? tool : quoted(tool);
    const message =
      `The tool ${tool} never succeeded in ${count(coverage.tools[tool]?.runs ?? 0, 'scenario')}, so what the loop does with its result is untested. ` +
      `Give it arguments that it accepts with args: { ${key}: { … } }, or a result with standIn: { ${key}: … }.`;
    yield { gap: { kind: 'tool-never-succeeded', subject: tool, message }, scenarios: [healthy] };
  }
}

function* uncheckedLimits(
  { contract: { limits, usesModel, skipTool }, profile, properties }: Scope,
  { coverage }: Tally,
): Generator<OpenQuestion> {
  if (properties.includes('step-cap') && (limits.steps ?? 0) > 1 && profile.tools.length === 0)
    yield {
      gap: notChecked(
        'limits.steps',
        'no request offers a tool, so steps cannot be told apart',
        'Remove it, or bound the requests with limits: { requests: … }',
      ),
    };
  if (!properties.includes('retry-cap')) return;
  // An offered tool that is out of reach has a gap of its own.
  if (limits.toolAttempts && profile.tools.length + skipTool.length + Object.keys(coverage.tools).length === 0)
    yield {
      gap: notChecked(
        'limits.toolAttempts',
        'loopcheck saw no tool run',
        'Name the tool in reach: ["./FILE#NAME"], or remove the limit',
      ),
    };
  if (limits.modelAttempts && !usesModel)
    yield { gap: notChecked('limits.modelAttempts', '`model` is false', 'Remove the limit') };
}

const STALLED: Scenario = { turns: [{ faults: [{ kind: 'model.stall' }] }] };

/** What the loop file says of the loop's caller, and of its deadlines. */
function* uncheckedCaller(
  { contract, profile, kinds, properties }: Scope,
  { checked, coverage }: Tally,
): Generator<OpenQuestion> {
  const { limits, cancellable, usesModel } = contract;
  const isIdle = (property: string): boolean => {
    const { held = 0, violated = 0 } = coverage.properties[property] ?? {};
    return properties.includes(property) && held + violated === 0;
  };
  const isOpen = (limit: 'requestMs' | 'abortMs'): boolean =>
    limits[limit] !== undefined &&
    coverage.properties['within-budget']?.violated === 0 &&
    !checked.has(`limits.${limit}`);
  const aborted = [{ turns: [], abort: { during: usesModel ? 'request' : 'tool' } } as const];
  if (kinds.includes('caller.abort') && isIdle('honours-abort'))
    yield {
      gap: notChecked('cancellable', 'no run was still going when the caller aborted', 'Remove `cancellable`'),
      scenarios: aborted,
    };
  if (isOpen('requestMs') && kinds.includes('model.stall'))
    yield {
      gap: notChecked('limits.requestMs', 'no run ended after a request that was held up', 'Remove the limit'),
      scenarios: [STALLED],
    };
  if (isOpen('abortMs') && (!cancellable || kinds.includes('caller.abort')))
    yield {
      gap: notChecked('limits.abortMs', 'no run ended after an abort', 'Add cancellable: true, or remove the limit'),
      scenarios: cancellable ? aborted : [],
    };
  if (isIdle('runs-are-isolated'))
    yield {
      gap: notChecked('concurrent', 'no runs overlapped', 'Remove `concurrent`'),
      scenarios: [{ turns: [], beside: [{ turns: [] }] }],
    };
  if (contract.resumes && kinds.includes('caller.crash') && !coverage.faults['caller.crash']?.delivered)
    yield {
      gap: notChecked('resume', 'no run was still going when it was to crash', 'Remove `resume`'),
      scenarios: [{ turns: [], crash: { during: usesModel ? 'request' : 'tool' } }],
    };
  if (!isIdle('respects-approval')) return;
  const pausing = profile.tools.filter(({ gatedSites }) => gatedSites);
  const gap =
    pausing.length === 0
      ? notChecked(
          'approve',
          'no call paused the run',
          'Have `run` return { status: "paused" } for one, give `args` that need approval, or remove `approve`',
        )
      : notChecked(
          'approve',
          `a call to ${pausing[0]?.name} was approved, and loopcheck saw no function wait for that and then run`,
          'Check that `approve` runs the call. If it does, name the function that does its work in `reach`, or pass it through `tools`',
        );
  yield { gap, scenarios: pausing.map(({ name: tool }) => ({ turns: [{ calls: [{ tool, refused: true }] }] })) };
}

function* uncheckedPromises(
  { contract, profile, targets, kinds, properties }: Scope,
  { checked, coverage }: Tally,
): Generator<OpenQuestion> {
  const isOpen = (property: string, part: string): boolean =>
    properties.includes(property) && coverage.properties[property]?.violated === 0 && !checked.has(part);
  for (const name of kinds.includes('tool.result-lost') ? contract.effects : []) {
    const scenarios = targets
      .filter(({ tool, site }) => [tool, site].includes(name))
      .map(({ meeting }) => meeting([{ kind: 'tool.result-lost' }]));
    const hasOwnGap = profile.tools.some((tool) => tool.name === name && tool.sites.length === 0);
    if (isOpen('effects-at-most-once', `effects.${name}`) && !skipsTool(contract, name) && !hasOwnGap)
      yield {
        gap: notChecked(
          `effects.${name}`,
          'no run of it did its work and lost its reply',
          `Give it a result with standIn: { ${quoted(name)}: … }, or take it out of \`effects\``,
        ),
        scenarios,
      };
  }
  for (const failure of Object.keys(contract.policy ?? {})) {
    const kind = kindsIn(kinds, 'tool').find((candidate) => specOf(candidate).failure === failure);
    if (!kind || !isOpen('follows-policy', `policy.${failure}`)) continue;
    const scenarios = targets.slice(0, 3).map(({ meeting }) => meeting([{ kind }]));
    yield {
      gap: notChecked(
        `policy.${failure}`,
        `no run met only ${kind} and then had an outcome`,
        'Bring a tool into reach, or remove the row',
      ),
      scenarios,
    };
  }
}

/** What a pass would claim, and this search has not shown. */
export function openQuestions(scope: Scope, tally: Tally): OpenQuestion[] {
  const unreadable: Gap = {
    kind: 'outcome-unreadable',
    subject: 'outcome',
    message:
      'run() returns the same whether or not the model answers, so success cannot be told from failure. Return the answer from `run`, or map its value with outcome: (result) => ({ status, text }).',
  };
  const unjudged = [...tally.gaps].flatMap(([property, gap]) =>
    tally.coverage.properties[property]?.violated ? [] : [gap],
  );
  const readsOutcome = ['honest-outcome', 'makes-progress'].some((name) => scope.properties.includes(name));
  const gaps = [...(scope.profile.outcome.unreadable && readsOutcome ? [unreadable] : []), ...unjudged];
  return [
    ...unfaultedTools(scope, tally),
    ...failingTools(scope, tally),
    ...uncheckedLimits(scope, tally),
    ...uncheckedPromises(scope, tally),
    ...uncheckedCaller(scope, tally),
    ...gaps.map((gap) => ({ gap })),
  ];
}
