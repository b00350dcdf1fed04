import { NoVerdictError, StoppedError } from '../../no-verdict.js';
import type { Scenario, Script } from '../../scenario/scenario.js';
import type { Profile, ToolProfile } from '../../trace/contract.js';
import { STATUSES } from '../../trace/trace.js';
import type { Executor, Judged, LocatedBlock, Sketch } from '../judged.js';

const LONGEST_PATH = 5;
/** In a path to a tool, a turn in which the model answers. */
const ANSWER = '';
const PROBING = { patient: true, detailed: true };

export interface Expectations {
  readonly usesModel: boolean;
  /** The loop file's keys that name tools, all of which cannot be in vain. */
  readonly toolKeys: readonly string[];
}

export interface Probed {
  readonly profile: Profile;
  /** The scenarios that it ran, to be judged once the profile is known. */
  readonly scenarios: readonly Scenario[];
  /** One that a sound loop must answer: by it a poisoned worker is told. */
  readonly healthy?: { readonly scenario: Scenario; readonly outline: readonly string[] };
  /** Where two runs of one scenario differ. */
  readonly stateNote?: string;
  readonly blocked: readonly LocatedBlock[];
  /** Quick runs take the loop for idle when it is not. */
  readonly needsPatience: boolean;
}

const calling = (...tools: string[]): Scenario => ({
  turns: tools.map((tool) => (tool === ANSWER ? {} : { calls: [{ tool }] })),
});

function checkDirectAnswer({ blocked = [], detail }: Judged, { usesModel }: Expectations): void {
  const sketch = detail?.sketch;
  if (!sketch) return;
  const { ending, returned, requests, status } = sketch;
  const how =
    ending === 'settled' ? `returned ${returned}` : ending === 'threw' ? `threw ${returned}` : 'never settled';
  if (usesModel && requests.length === 0) {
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

/** For each tool of a sub-agent that the call to `parent` started, the side turns that call it. */
function subAgentCalls(parent: string, sketch: Sketch | undefined): [name: string, side: Script][] {
  const requests = sketch?.requests ?? [];
  const later = requests.slice(requests.findIndex(({ toolNames }) => toolNames.includes(parent)));
  const opening = later.find(({ side, toolNames }) => side && toolNames.length > 0 && !toolNames.includes(parent));
  const before = requests.filter(({ side }) => side).findIndex((request) => request === opening);
  return (opening?.toolNames ?? []).map((name) => [
    name,
    calling(...Array.from({ length: before }, () => ANSWER), name),
  ]);
}

function profileOf(name: string, via: string[], sketch: Sketch | undefined): ToolProfile {
  const call = sketch?.calls.find(({ asked, tool }) => asked && tool === name);
  const all = call?.sites ?? [];
  // A body that loopcheck found by itself may guard what it calls, so faults go further in where they can.
  const named = all.filter(({ kind }) => kind !== 'found');
  const sites = named.length > 0 ? named : all.filter(({ encloses }) => !encloses);
  return {
    name,
    via,
    sites: [...new Set(sites.map((site) => site.name))],
    keepsToken: sites.length > 0 && sites.every(({ hasToken }) => hasToken),
    reported: call?.reported ?? false,
    fansOut: new Set(sites.map((site) => site.name)).size < sites.length,
    delegates: subAgentCalls(name, sketch).length > 0,
  };
}

/** How to reach each tool that these runs were offered and that is not yet known. */
function pathsFrom(
  paths: readonly string[][],
  sketches: readonly (Sketch | undefined)[],
  known: readonly ToolProfile[],
): string[][] {
  const found = new Map<string, string[]>();
  for (const [index, path] of paths.entries()) {
    const offers = sketches[index]?.requests.filter(({ side }) => !side) ?? [];
    for (const [answers, { toolNames }] of offers.slice(path.length).entries()) {
      for (const name of toolNames)
        if (!found.has(name)) found.set(name, [...path, ...Array.from({ length: answers }, () => ANSWER), name]);
    }
  }
  return [...found].filter(([name]) => known.every((tool) => tool.name !== name)).map(([, path]) => path);
}

/** Tools that are forced and never run, in a loop that also offers others. */
function routersIn(direct: Sketch | undefined): string[] {
  const forced =
    direct?.calls.filter((call) => call.forced && !call.reported && call.sites.length === 0).map(({ tool }) => tool) ??
    [];
  return direct?.requests.some(({ toolNames }) => toolNames.some((name) => !forced.includes(name))) ? forced : [];
}

/** A budget shows as calls that are answered without being run. One that repeats another shows a cache instead. */
function runBudgetIn({ calls }: Sketch): number | undefined {
  const asked = calls.filter((call) => call.asked);
  const budget = asked.findIndex(({ reported, sites }) => reported && sites.length === 0);
  return budget > 0 && !asked[budget]?.repeats ? budget : undefined;
}

export function firstDifference(first: readonly string[], second: readonly string[]): string | undefined {
  const index = first.findIndex((line, at) => line !== second[at]);
  if (index < 0) return undefined;
  return `Two runs of one scenario differ at event ${index + 1}: first ${first[index]}, then ${second[index]}. The loop keeps state between runs; clear it in \`reset\`.`;
}

/** Runs the loop without faults, to learn what it offers and does. */
export async function probe(executor: Executor, expectations: Expectations): Promise<Probed> {
  const scenarios: Scenario[] = [];
  const results: Judged[] = [];
  let routers: string[] = [];
  const look = async (batch: Scenario[]): Promise<(Sketch | undefined)[]> => {
    // One spin is enough to report, and each takes seconds.
    const judged: Judged[] = [];
    for (const scenario of batch) {
      if (results.some(({ lethal }) => lethal)) break;
      const [result] = await executor.run([scenario], { ...PROBING, routers });
      if (!result) throw new StoppedError();
      judged.push(result);
      results.push(judged.at(-1) as Judged);
      scenarios.push(scenario);
    }
    return batch.map((_, index) => judged[index]?.detail?.sketch);
  };

  let [direct] = await look([calling()]);
  checkDirectAnswer(results[0] as Judged, expectations);
  routers = routersIn(direct);
  if (routers.length > 0) {
    scenarios.length = results.length = 0;
    [direct] = await look([calling()]);
  }
  const tools: ToolProfile[] = [];
  const inner: { name: string; path: string[]; side: Script }[] = [];
  for (
    let paths = pathsFrom([[]], [direct], tools);
    paths.length > 0 && (paths[0] as string[]).length <= LONGEST_PATH;
  ) {
    const sketches = await look(paths.map((path) => calling(...path)));
    tools.push(...paths.map((path, index) => profileOf(path.at(-1) as string, path.slice(0, -1), sketches[index])));
    for (const [index, path] of paths.entries())
      inner.push(
        ...subAgentCalls(path.at(-1) as string, sketches[index]).map(([name, side]) => ({ name, path, side })),
      );
    paths = pathsFrom(paths, sketches, tools);
  }
  for (const { name, path, side } of inner) {
    if (tools.some((tool) => tool.name === name)) continue;
    tools.push(profileOf(name, path, (await look([{ ...calling(...path), side }]))[0]));
  }
  const ordinary = tools.find(({ via, reported }) => via.length === 0 && reported) ?? tools[0];
  const [endless] = ordinary ? await look([{ ...calling(ordinary.name), endless: true }]) : [];

  const sketches = results.flatMap(({ detail }) => detail?.sketch ?? []);
  const sites = sketches.flatMap(({ calls }) => calls.flatMap((call) => call.sites));
  const answered = results.filter(({ detail }) => detail?.sketch.status === 'answered');
  const allAnswered = answered.length >= scenarios.length - (ordinary ? 1 : 0);
  if (expectations.toolKeys.length > 0 && allAnswered && sites.every(({ kind }) => kind === 'found')) {
    const why =
      tools.length > 0
        ? `The model called ${tools.map(({ name }) => name).join(', ')}, and none of them ran`
        : 'No request offered a tool, and none ran';
    throw new NoVerdictError(
      `The loop never reached the loop file's \`${expectations.toolKeys.join('` or `')}\`. ${why} through loopcheck. ` +
        'Pass the `tools` that `run` receives to the loop, or name the functions that it imports in `reach`. If it refuses generated arguments, give valid ones in `args`.',
    );
  }

  const offersTools =
    !direct || sketches.some(({ requests }) => requests.some(({ toolNames }) => toolNames.length > 0));
  const profile: Profile = {
    offersTools,
    tools,
    directSites: [...new Set(direct?.calls.flatMap((call) => (call.asked ? [] : call.sites.map(({ name }) => name))))],
    synchronousSites: [...new Set(sites.filter(({ synchronous }) => synchronous).map(({ name }) => name))],
    selfTimedSites: [
      ...new Set(
        sites
          .filter(({ selfTimed, kind }) => selfTimed && (kind === 'found' || kind === 'reached'))
          .map(({ name }) => name),
      ),
    ],
    cap: endless && endless.ending !== 'runaway' && !endless.skippedTime ? results.at(-1)?.measures.steps : undefined,
    runBudget: endless && runBudgetIn(endless),
    phases: direct?.requests.filter(({ side }) => !side || !offersTools).length ?? 1,
    routers,
    sideRequests: Math.max(0, ...sketches.map(({ requests }) => requests.filter(({ side }) => side).length)),
    verbatim: direct?.verbatim ?? false,
    speaksStatus: direct?.speaksStatus ?? false,
    harmlessBlocks: direct?.status === 'answered' ? (results[0]?.blocked ?? []).map(({ remedy }) => remedy) : [],
    sendable: [...new Set(sketches.flatMap(({ sendable }) => sendable))],
    streams: sketches.some(({ requests }) => requests.some(({ streamed }) => streamed)),
  };

  const blocked = results.flatMap((judged) => judged.blocked ?? []);
  const best = answered.find(({ detail }) => detail?.sketch.calls.some((call) => call.sites.length > 0)) ?? answered[0];
  if (!best?.detail || results.some(({ lethal }) => lethal))
    return { profile, scenarios, blocked, needsPatience: false };
  const healthy = { scenario: scenarios[results.indexOf(best)] as Scenario, outline: best.detail.sketch.outline };
  const differs = async (patient: boolean): Promise<string | undefined> => {
    const [again] = await executor.run([healthy.scenario], { patient, detailed: true, routers });
    if (!again) throw new StoppedError();
    return firstDifference(healthy.outline, again.detail?.sketch.outline ?? []);
  };
  const differsWhenQuick = await differs(false);
  const stateNote = differsWhenQuick && (await differs(true));
  return {
    profile,
    scenarios,
    blocked,
    healthy,
    stateNote,
    needsPatience: differsWhenQuick !== undefined && stateNote === undefined,
  };
}
