import type { Call, Scenario, Script } from '../../scenario/scenario.js';
import type { ToolProfile } from '../../trace/contract.js';
import { ANSWER, calling, type Look, type Prober, type Target } from './prober.js';
import type { RunSketch, Sketch } from './sketch.js';

const LONGEST_PATH = 5;

/** A tool, with the run in which the model called it. */
export interface FoundTool {
  readonly profile: ToolProfile;
  readonly scenario: Scenario;
  readonly look?: Look;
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

/** Whether the call was followed by a request that is not the same agent's next: a hand-off's, or the tool's own. */
function asksModel(name: string, sketch: Sketch | undefined): boolean {
  const requests = sketch?.requests ?? [];
  const index = requests.findIndex(({ toolNames }) => toolNames.includes(name));
  const [offer, next] = [requests[index], requests[index + 1]];
  return offer !== undefined && next !== undefined && !next.toolNames.includes(name);
}

/** What a paused call runs only once it is approved. A function that asks for the approval itself throws to pause, and is none. */
function gatedAmong(runs: readonly RunSketch[]): string[] {
  const sitesOf = (some: readonly RunSketch[]): string[] => [...new Set(some.map(({ site }) => site))];
  const before = runs.filter(({ afterApproval }) => !afterApproval);
  const onlyAfter = sitesOf(runs).filter((site) => !sitesOf(before).includes(site));
  return onlyAfter.length > 0 ? onlyAfter : sitesOf(before.filter(({ ending }) => ending === 'returned'));
}

function profileOf(name: string, via: readonly string[], sketch: Sketch | undefined): ToolProfile {
  const call = sketch?.calls.find(({ asked, tool }) => asked && tool === name);
  const all = call?.runs ?? [];
  // A body that loopcheck found by itself may guard what it calls, so faults go further in where they can.
  const named = all.filter(({ kind }) => kind !== 'found');
  const runs = named.length > 0 ? named : all.filter(({ encloses }) => !encloses);
  const sites = [...new Set(runs.map(({ site }) => site))];
  return {
    name,
    via,
    sites,
    keepsToken: runs.length > 0 && runs.every(({ hasToken }) => hasToken),
    reported: call?.reported ?? false,
    fansOut: sites.length < runs.length,
    delegates: subAgentCalls(name, sketch).length > 0,
    asksModel: asksModel(name, sketch),
    isReplyFormat: call?.forced === true && !call.reported,
    gatedSites: call?.paused ? gatedAmong(runs) : undefined,
  };
}

/** How to reach each tool that these runs were offered and that is not yet known. */
function pathsFrom(
  tried: readonly (readonly [path: readonly string[], Sketch | undefined])[],
  known: readonly FoundTool[],
): string[][] {
  const found = new Map<string, string[]>();
  for (const [path, sketch] of tried) {
    const offers = sketch?.requests.filter(({ side }) => !side) ?? [];
    for (const [answers, { toolNames }] of offers.slice(path.length).entries()) {
      for (const name of toolNames)
        if (!found.has(name)) found.set(name, [...path, ...Array.from({ length: answers }, () => ANSWER), name]);
    }
  }
  return [...found].filter(([name]) => known.every(({ profile }) => profile.name !== name)).map(([, path]) => path);
}

/** Whether the call led to a sub-agent, or to a function that gave a result. */
function didWork(name: string, look: Look | undefined): boolean {
  return (
    subAgentCalls(name, look?.sketch).length > 0 ||
    look?.judged.tools.some((use) => use.name === name && use.succeeded) === true
  );
}

/** Does it fail only on what was made up for its optional arguments, such as a cursor? Leave those out, and see. */
async function callInWorkingForm(prober: Prober, name: string, scenario: Scenario): Promise<Look | undefined> {
  const full = await prober.look(scenario);
  if (didWork(name, full)) return full;
  const before = prober.requiredOnly;
  prober.requiredOnly = [...before, name];
  const bare = await prober.look(scenario);
  if (didWork(name, bare)) return bare;
  prober.requiredOnly = before;
  return full;
}

/** Calls each tool once: those offered at first, those that calls lead to, and those of sub-agents. */
export async function findTools(prober: Prober, direct: Sketch | undefined): Promise<FoundTool[]> {
  const tools: FoundTool[] = [];
  const call = async (name: string, via: readonly string[], scenario: Scenario): Promise<Sketch | undefined> => {
    const look = await callInWorkingForm(prober, name, scenario);
    tools.push({ profile: profileOf(name, via, look?.sketch), scenario, look });
    return look?.sketch;
  };
  const ofSubAgents: { name: string; path: string[]; side: Script }[] = [];
  let paths = pathsFrom([[[], direct]], tools);
  while (paths.length > 0 && (paths[0] as string[]).length <= LONGEST_PATH) {
    const tried: [string[], Sketch | undefined][] = [];
    for (const path of paths) {
      const sketch = await call(path.at(-1) as string, path.slice(0, -1), calling(...path));
      tried.push([path, sketch]);
      ofSubAgents.push(...subAgentCalls(path.at(-1) as string, sketch).map(([name, side]) => ({ name, path, side })));
    }
    paths = pathsFrom(tried, tools);
  }
  for (const { name, path, side } of ofSubAgents) {
    if (tools.every(({ profile }) => profile.name !== name)) await call(name, path, { ...calling(...path), side });
  }
  return tools;
}

function withLastCall(script: Script, change: Partial<Call>): Script {
  const calls = script.turns.at(-1)?.calls?.map((call) => ({ ...call, ...change }));
  return { turns: script.turns.with(-1, { calls }) };
}

/** Every place where a tool fault can go. */
export function targetsOf(tools: readonly FoundTool[], direct: Sketch | undefined): Target[] {
  const asked = tools.flatMap(({ profile: { name, sites }, scenario }) =>
    sites.map((site, index): Target => ({
      tool: name,
      site,
      healthy: scenario,
      meeting(faults) {
        const change = index > 0 ? { faults, site: index } : { faults };
        return scenario.side
          ? { ...scenario, side: withLastCall(scenario.side, change) }
          : withLastCall(scenario, change);
      },
    })),
  );
  const directCalls = direct?.calls.filter((call) => !call.asked) ?? [];
  const unasked = directCalls.flatMap(({ runs }) => runs.map(({ site }) => site));
  return [
    ...asked,
    ...[...new Set(unasked)].map((site): Target => {
      const before = directCalls.findIndex(({ runs }) => runs.some((run) => run.site === site));
      const healthy = Array.from({ length: before }, () => ({}));
      return {
        tool: site,
        site,
        healthy: calling(),
        meeting: (faults) => ({ turns: [], direct: [...healthy, { faults }] }),
      };
    }),
  ];
}
