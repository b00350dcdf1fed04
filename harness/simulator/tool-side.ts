import { toolFaultSpec, type SiteTrait, type ToolFault, type ToolPlay } from '../scenario/faults/tool-faults.js';
import { faultAt } from '../scenario/scenario.js';
import { skipsTool } from '../trace/contract.js';
import type { SiteEntered } from '../trace/history.js';
import { nameOf } from '../trace/queries.js';
import type { ToolRun } from '../trace/trace.js';
import type { CallScript, Conversation } from './conversation.js';
import type { SiteDirective } from './protocol.js';

/** How long a fault takes, so that other things can happen meanwhile. */
const FAULT_MS = 50;
/** Each one stays in the loop's history, so more would only slow the search. */
const MAX_HUGE_RESULTS = 2;
const HEALTHY: ToolPlay = { works: true, ending: { type: 'return' } };
const REPEATED: ToolPlay = { works: false, ending: { type: 'repeat' } };

function scriptFor(conversation: Conversation, { call, site }: ToolRun): CallScript {
  const { fold, callScripts, run, setting } = conversation;
  const isDirect = (): boolean => setting.contract.profile?.directSites.includes(site) === true;
  // Only a call that the simulator did not make has no script yet.
  return (callScripts[fold.callLabels.calls.lastIndexOf(call)] ??= {
    script: (isDirect() ? run.direct?.[conversation.directCalls++] : undefined) ?? {},
    tries: 0,
  });
}

/** The fault that the scenario has for this run. A tool with several sites has its faults at one. */
function scheduledFault({ fold }: Conversation, run: ToolRun, callScript: CallScript): ToolFault | undefined {
  const { script } = callScript;
  if (run.isFallback)
    return script.fallback && faultAt(script.fallback, run.call.runs.filter(({ isFallback }) => isFallback).length - 1);
  const sites = run.call.request ? fold.callLabels.profileOf(run.call)?.sites : undefined;
  if (sites?.length && sites[(script.site ?? 0) % sites.length] !== run.site) return undefined;
  return faultAt(script, callScript.tries++);
}

function canPlay(conversation: Conversation, fault: ToolFault, run: ToolRun, traits: readonly SiteTrait[]): boolean {
  const { contract } = conversation.setting;
  const { synchronousSites = [], selfTimedSites = [] } = contract.profile ?? {};
  const cannotWait = synchronousSites.includes(run.site) || selfTimedSites.includes(run.site);
  const { notAt = [] } = toolFaultSpec(fault.kind);
  if (skipsTool(contract, nameOf(run)) || skipsTool(contract, run.site)) return false;
  return !notAt.some((trait) => traits.includes(trait) || (trait === 'cannot-wait' && cannotWait));
}

function chooseFault(
  conversation: Conversation,
  run: ToolRun,
  script: CallScript,
  traits: readonly SiteTrait[],
): ToolFault | undefined {
  const fault = scheduledFault(conversation, run, script);
  if (!fault) return undefined;
  if (!canPlay(conversation, fault, run, traits))
    return void conversation.noteUndeliverable(`${fault.kind} cannot happen to ${nameOf(run)}`);
  return fault.kind === 'tool.huge' && conversation.hugeResults++ >= MAX_HUGE_RESULTS ? undefined : fault;
}

/** Runs for its call; or, where no model asked, all such runs since the last request. */
function runsTowardsRunaway({ fold }: Conversation, { call }: ToolRun): number {
  if (call.request) return call.runs.length;
  const since = fold.requestLabels.requests.at(-1)?.start.order ?? -1;
  return fold.callLabels.runs.filter((run) => !run.call.request && run.start.order > since).length;
}

/** Decides what happens in a wrapped function, a route or an MCP tool. */
export function enterSite(
  conversation: Conversation,
  entered: SiteEntered,
  traits: readonly SiteTrait[],
): SiteDirective {
  if (conversation.loading && entered.siteKind !== 'http' && entered.siteKind !== 'mcp') return { do: 'pass' };
  if (entered.inside === undefined && conversation.caller.offer('before-tool', 0)) return { do: 'never-answer' };
  conversation.record(entered);
  const { call, run } = conversation.fold.callLabels.entered(entered.id) ?? {};
  if (run?.id !== entered.id) return { do: 'pass', tool: call?.tool };
  if (conversation.pace.stopsRunaway('toolRuns', runsTowardsRunaway(conversation, run) - 1))
    return { do: 'never-answer' };
  const script = scriptFor(conversation, run);
  const fault = chooseFault(conversation, run, script, traits);
  const repeats =
    conversation.setting.repeatsResults && run.call.runs.filter(({ site }) => site === run.site).length === 2;
  const { works, ending, delayMs } = fault ? toolFaultSpec(fault.kind).play(fault) : repeats ? REPEATED : HEALTHY;
  if (fault) conversation.record({ type: 'tool-fault', id: run.id, fault, works });
  const isStopped = conversation.caller.offer('tool', FAULT_MS / 2);
  const harmlessMs = run.isFallback ? 0 : (script.script.delayMs ?? 0);
  return {
    do: 'play',
    tool: run.isFallback ? undefined : run.call.tool,
    name: nameOf(run),
    faulted: fault !== undefined,
    play: { works, ending, delayMs: delayMs ?? harmlessMs + (fault || isStopped ? FAULT_MS : 0) },
  };
}
