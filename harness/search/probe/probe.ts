import { NoVerdictError } from '../../no-verdict.js';
import type { Scenario } from '../../scenario/scenario.js';
import { EMPTY_PROFILE, type Profile, type Repeat, type ToolProfile } from '../../trace/contract.js';
import { STATUSES, UNSUPPORTED_PROTOCOL } from '../../trace/trace.js';
import type { Executor, LocatedBlock } from '../judged.js';
import { findTools, targetsOf } from './find-tools.js';
import { fatalMistakes } from './mistake-experiment.js';
import { learnOutcome } from './outcome-experiment.js';
import { calling, Prober, runsIn, type Look, type Target } from './prober.js';
import { firstDifference, isWorse, type Sketch } from './sketch.js';
import { changingArgsOf, hasOwnTimeout, promisesBehindStandIns, repeatOf } from './tool-experiments.js';

export interface Expectations {
  readonly usesModel: boolean;
  /** The loop file's keys that name tools, all of which cannot be in vain. */
  readonly toolKeys: readonly string[];
  readonly skipsFault: (kind: string) => boolean;
  readonly skipsTool: (name: string) => boolean;
}

export interface Probed {
  readonly profile: Profile;
  readonly routers: readonly string[];
  readonly requiredOnly: readonly string[];
  /** The healthy scenarios that it ran, to be judged once the profile is known. */
  readonly scenarios: readonly Scenario[];
  readonly targets: readonly Target[];
  /** One that a sound loop must answer: by it a poisoned worker is told. */
  readonly healthy?: { readonly scenario: Scenario; readonly outline: readonly string[] };
  /** Where two runs of one scenario differ. */
  readonly stateNote?: string;
  readonly blocked: readonly LocatedBlock[];
  /** Quick runs take the loop for idle when it is not. */
  readonly needsPatience: boolean;
}

const isAnswered = (look: Look | undefined): boolean => look?.sketch?.status === 'answered';

function checkDirectAnswer({ judged: { blocked = [] }, sketch }: Look, { usesModel }: Expectations): void {
  // What a loop file lacks shows as something undefined or refused. A value out of range was worked out by the loop.
  if (!sketch || (sketch.ending === 'threw' && sketch.returned.startsWith(RangeError.name))) return;
  const { ending, returned, requests, status } = sketch;
  const how =
    ending === 'settled' ? `returned ${returned}` : ending === 'threw' ? `threw ${returned}` : 'never settled';
  if (usesModel && requests.length === 0) {
    const unknown = blocked.find(({ remedy }) => remedy === UNSUPPORTED_PROTOCOL);
    if (unknown) {
      throw new NoVerdictError(
        `The loop asks its model by "${unknown.target}", and that protocol is unsupported. Point its client at an API in the reference's list of providers, or use the \`model\` function that \`run\` receives in the client's place.`,
      );
    }
    const blocks = blocked
      .map(({ target, remedy }) => ` loopcheck blocked "${target}"; it would pass with ${remedy}.`)
      .join('');
    if (ending === 'threw' && !blocks) {
      throw new NoVerdictError(
        `run() ${how} before any model request. Check what \`run\` passes to the loop; give any variable that it needs in \`env\`.`,
      );
    }
    throw new NoVerdictError(
      `run() ${how} without making a model request that loopcheck knows.${blocks} Have \`run\` start the loop and return its promise. ` +
        'For another provider, use the `model` function that `run` receives; for a loop with no model, set `model: false`.',
    );
  }
  if (ending === 'settled' && !status) {
    throw new NoVerdictError(
      `After a healthy answer, run() ${how}, which gives no known status. Return the answer from \`run\`, or have \`outcome\` map the value to { status, text }, with one of: ${STATUSES.join(', ')}.`,
    );
  }
}

function checkToolsReached(looks: readonly Look[], tools: readonly ToolProfile[], { toolKeys }: Expectations): void {
  const isReached = looks.some(({ sketch }) => runsIn(sketch).some(({ kind }) => kind !== 'found'));
  // A run that went wrong is a finding, and may be why nothing was reached.
  const wentWrong = looks.some((look) => look.judged.lethal || !(look.scenario.endless || isAnswered(look)));
  if (toolKeys.length === 0 || isReached || wentWrong) return;
  const why =
    tools.length > 0
      ? `The model called ${tools.map(({ name }) => name).join(', ')}, and none of them ran`
      : 'No request offered a tool, and none ran';
  throw new NoVerdictError(
    `The loop never reached the loop file's \`${toolKeys.join('` or `')}\`. ${why} through loopcheck. ` +
      'Pass the `tools` that `run` receives to the loop, or name the functions that it imports in `reach`. If it refuses generated arguments, give valid ones in `args`.',
  );
}

/** Tools that are forced and never run, in a loop that also offers others. */
function routersIn(direct: Sketch | undefined): string[] {
  const forced =
    direct?.calls.filter((call) => call.forced && !call.reported && call.runs.length === 0).map(({ tool }) => tool) ??
    [];
  return direct?.requests.some(({ toolNames }) => toolNames.some((name) => !forced.includes(name))) ? forced : [];
}

/** A budget shows as calls that are answered without being run. One that repeats another shows a cache instead. */
function runBudgetIn({ calls }: Sketch): number | undefined {
  const asked = calls.filter((call) => call.asked);
  const budget = asked.findIndex(({ reported, runs }) => reported && runs.length === 0);
  return budget > 0 && !asked[budget]?.repeats ? budget : undefined;
}

/** What the runs without faults show by themselves. The first is the one in which the model answers at once. */
function profileFrom(looks: readonly Look[], tools: readonly ToolProfile[], endless: Sketch | undefined): Profile {
  const sketches = looks.flatMap(({ sketch }) => sketch ?? []);
  const direct = looks[0]?.sketch;
  const offersTools =
    !direct || sketches.some(({ requests }) => requests.some(({ toolNames }) => toolNames.length > 0));
  const capped =
    endless?.ending !== 'runaway' && !endless?.skippedTime && !endless?.calls.some(({ paused }) => paused)
      ? endless
      : undefined;
  return {
    ...EMPTY_PROFILE,
    offersTools,
    tools,
    directSites: [...new Set(direct?.calls.flatMap((call) => (call.asked ? [] : call.runs.map(({ site }) => site))))],
    synchronousSites: [
      ...new Set(sketches.flatMap((sketch) => runsIn(sketch).flatMap((run) => (run.synchronous ? [run.site] : [])))),
    ],
    cap: capped?.steps,
    growthAtCap: capped?.historyGrowth,
    capPerAgent: capped?.stepsPerAgent,
    runBudget: endless && runBudgetIn(endless),
    phases: direct?.requests.filter(({ side }) => !side || !offersTools).length ?? 1,
    sideRequests: Math.max(0, ...sketches.map(({ requests }) => requests.filter(({ side }) => side).length)),
    harmlessBlocks: isAnswered(looks[0]) ? (looks[0]?.judged.blocked ?? []).map(({ remedy }) => remedy) : [],
    sendable: [...new Set(sketches.flatMap(({ sendable }) => sendable))],
    usesGoogleSdk: sketches.some(({ clients }) => clients.some((client) => /google-(?:genai-sdk|adk)/.test(client))),
    streams: sketches.some(({ requests }) => requests.some(({ streamed }) => streamed)),
  };
}

/** Runs a healthy scenario again, to see whether the loop keeps state, or needs more real time than a search gives. */
async function repeatability(
  prober: Prober,
  { scenario, outline }: NonNullable<Probed['healthy']>,
): Promise<Pick<Probed, 'stateNote' | 'needsPatience'>> {
  const differs = async (patient: boolean): Promise<string | undefined> =>
    firstDifference(outline, (await prober.look(scenario, { ...prober.modeFor(), patient }))?.sketch?.outline ?? []);
  const differsWhenQuick = await differs(false);
  const stateNote = differsWhenQuick && (await differs(true));
  return { stateNote, needsPatience: differsWhenQuick !== undefined && stateNote === undefined };
}

/** What only an experiment can show of the tools. */
async function experimentOnTools(
  prober: Prober,
  profile: Profile,
  targets: readonly Target[],
  looks: readonly Look[],
): Promise<Profile> {
  const promises = await promisesBehindStandIns(prober, looks);
  const selfTimedSites: string[] = [];
  const repeats: Repeat[] = [];
  const changingArgs: Profile['changingArgs'][number][] = [];
  // Tools that share a function share what is learned of it.
  for (const target of new Map(targets.toReversed().map((each) => [each.site, each])).values()) {
    const { site, healthy } = target;
    const look = looks.find(({ scenario }) => scenario === healthy) ?? looks[0];
    const seen = { ...target, runs: runsIn(look?.sketch, site) };
    const [repeat, keys] = [await repeatOf(prober, seen), await changingArgsOf(prober, seen)];
    if (repeat) repeats.push(repeat);
    if (keys.length > 0) changingArgs.push({ site, keys });
    if (await hasOwnTimeout(prober, seen)) selfTimedSites.push(site);
  }
  const sitesWhere = (promised: boolean): string[] =>
    [...promises.keys()].filter((site) => promises.get(site) === promised);
  const synchronousSites = [...profile.synchronousSites.filter((site) => !promises.has(site)), ...sitesWhere(false)];
  return { ...profile, synchronousSites, promiseSites: sitesWhere(true), selfTimedSites, repeats, changingArgs };
}

/** Runs the loop without faults, to learn what it offers and does; then settles by experiment what that leaves open. */
export async function probe(executor: Executor, expectations: Expectations): Promise<Probed> {
  const prober = new Prober(executor, expectations.skipsFault);
  let direct = (await prober.look(calling())) as Look;
  checkDirectAnswer(direct, expectations);
  prober.routers = routersIn(direct.sketch);
  const again = await prober.look(calling());
  const answersOnlyOnce = isAnswered(direct) && again !== undefined && !isAnswered(again);
  const firstOutline = direct.sketch?.outline ?? [];
  if (answersOnlyOnce) {
    executor.stateful = prober.usesFreshWorkers = true;
    prober.hasKilledWorker = false;
  }
  if (prober.routers.length > 0) direct = (answersOnlyOnce ? await prober.look(calling()) : again) ?? direct;

  const found = await findTools(prober, direct.sketch);
  const tools = found.map(({ profile }) => profile);
  const ordinary =
    tools.find(({ via, reported, gatedSites }) => via.length === 0 && reported && !gatedSites) ?? tools[0];
  const endless = ordinary && (await prober.look({ ...calling(ordinary.name), endless: true }));
  const looks = [direct, ...found.map(({ look }) => look), endless].filter((look) => look !== undefined);
  checkToolsReached(looks, tools, expectations);

  const answered = looks.filter((look) => isAnswered(look) && look !== endless);
  const best = answered.find(({ sketch }) => runsIn(sketch).length > 0) ?? answered[0];
  const healthy =
    best?.sketch && !prober.hasKilledWorker ? { scenario: best.scenario, outline: best.sketch.outline } : undefined;
  const state = answersOnlyOnce
    ? { stateNote: firstDifference(firstOutline, again.sketch?.outline ?? []), needsPatience: false }
    : healthy && (await repeatability(prober, healthy));

  prober.profile = profileFrom(looks, tools, endless?.sketch);
  const answers = [...answered, ...(isAnswered(again) ? [again] : [])].flatMap((look) => look?.sketch ?? []);
  const outcome = await learnOutcome(prober, answers, endless?.sketch);
  const { answerField } = outcome;
  // A run that a tool ends has no answer from the model to pass on.
  const passedOn = answers.filter(({ calls }) => calls.every(({ asked, reported }) => !asked || reported));
  const verbatim =
    passedOn.length > 0 &&
    passedOn.every((sketch) =>
      answerField === undefined ? sketch.verbatim : sketch.answerPaths.includes(answerField),
    );
  prober.profile = { ...prober.profile, outcome, verbatim };
  const targets = targetsOf(found, direct.sketch).filter(
    ({ tool, site }) => ![tool, site].some(expectations.skipsTool),
  );
  prober.profile = await experimentOnTools(prober, prober.profile, targets, looks);
  const plainTool = ordinary?.via.length === 0 && ordinary.sites.length > 0 && !answersOnlyOnce ? ordinary : undefined;
  const profile = { ...prober.profile, fatalMistakes: plainTool ? await fatalMistakes(prober, plainTool.name) : [] };
  const lastCheck = healthy && !answersOnlyOnce ? await prober.sketch(healthy.scenario) : undefined;
  // The experiments' faults may have left a lock held. The search must meet that itself, and not begin with it.
  if (answersOnlyOnce || (healthy && lastCheck && isWorse(lastCheck.outline, healthy.outline))) executor.renewWorkers();
  return {
    profile,
    routers: prober.routers,
    requiredOnly: prober.requiredOnly,
    scenarios: looks.map(({ scenario }) => scenario),
    targets,
    healthy,
    blocked: looks.flatMap(({ judged }) => judged.blocked ?? []),
    needsPatience: false,
    ...state,
  };
}
