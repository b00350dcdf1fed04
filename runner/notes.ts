import { MAX_SIGNATURES, type Tally } from '../harness/search/tally.js';
import { count } from '../harness/trace/words.js';
import type { OpenLoop } from './loop-file/open.js';

/** Tools that the loop offers, or that the loop file gives, and that no fault can reach. */
export function untestedTools({ probed: { profile }, shape }: OpenLoop, { coverage }: Tally): string[] {
  const isFaulted = (name: string): boolean => (coverage.tools[name]?.faults.length ?? 0) > 0;
  const reached = new Set([...profile.directSites, ...profile.tools.flatMap(({ sites }) => sites)]);
  const handoffs = new Set(profile.tools.flatMap(({ via }) => via));
  const offered = profile.tools
    .filter(
      ({ name, sites, asksModel, isReplyFormat }) =>
        sites.length === 0 &&
        !asksModel &&
        !isReplyFormat &&
        !handoffs.has(name) &&
        !Object.hasOwn(shape.endsOn ?? {}, name),
    )
    .map(({ name }) => name);
  const declared = Object.keys(shape.tools ?? {}).filter(
    (name) => !reached.has(name) && !Object.hasOwn(shape.endsOn ?? {}, name),
  );
  return [...new Set([...offered, ...declared])].filter((name) => !isFaulted(name));
}

/** What a reader must know to trust the verdict. */
export function notesOn(
  { probed, pool, shape }: OpenLoop,
  tally: Tally,
  endedEarly: string | undefined,
  cutShort: number,
): string[] {
  const { profile } = probed;
  const notes: string[] = [];
  // Where that broke a property, the failure says it better.
  if (pool.stateNote && pool.poisonings.violating === 0) notes.push(pool.stateNote);
  if (pool.poisonings.all > 0 && pool.poisonings.violating === 0)
    notes.push(
      `${count(pool.poisonings.all, 'scenario')} left the loop unable to answer a healthy message or to run its tool, so its worker was replaced. Clear module-level state in \`reset\`.`,
    );
  if (cutShort > 0)
    notes.push(
      `There was no time to finish shrinking ${count(cutShort, 'failure')}. The next run starts with what was saved.`,
    );
  if (profile.runBudget !== undefined && shape.limits?.toolRuns === undefined)
    notes.push(
      `The loop answers calls without running them after ${count(profile.runBudget, 'run')}. That is taken for a budget; \`limits.toolRuns\` would enforce it.`,
    );
  if (profile.synchronousSites.length > 0)
    notes.push(
      `Synchronous, so never made slow or hung: ${profile.synchronousSites.join(', ')}. Make one async if the real tool is.`,
    );
  const selfTimed = profile.tools.filter(
    ({ sites }) => sites.length > 0 && sites.every((site) => profile.selfTimedSites.includes(site)),
  );
  if (selfTimed.length > 0)
    notes.push(
      `Never made slow or hung, since each sets a timeout of its own: ${selfTimed.map(({ name }) => name).join(', ')}. To test that timeout, name what it guards in \`reach\` or \`handlers\`.`,
    );
  const known = new Set([
    ...profile.tools.flatMap(({ name, sites }) => (sites.length > 0 ? [name, ...sites] : [])),
    ...Object.keys(tally.coverage.tools),
  ]);
  const unused = Object.keys(shape.standIn ?? {}).filter((name) => !known.has(name));
  if (unused.length > 0)
    notes.push(
      `\`standIn\` names ${unused.join(', ')}, which loopcheck never saw run. Check the name, and that \`reach\` covers the tool.`,
    );
  if (endedEarly) notes.push(`The search ended early, because ${endedEarly}. Fix that, and run again.`);
  if (tally.groups.size >= MAX_SIGNATURES)
    notes.push(`Only the first ${MAX_SIGNATURES} distinct failures are reported.`);
  return notes;
}

/** Why a search without failures is no pass. */
export function whyNoVerdict(
  tally: Tally,
  stopped: 'interrupted' | 'out of time' | undefined,
  endedEarly: string | undefined,
  hasFailures: boolean,
): string | undefined {
  if (stopped === 'interrupted') return `The run was interrupted after ${count(tally.runs, 'scenario')}.`;
  if (stopped)
    return `The time ran out after ${count(tally.runs, 'scenario')}, before any fault was tried. Raise --time.`;
  if (endedEarly) return hasFailures ? undefined : `The search ended early, because ${endedEarly}. Fix that first.`;
  const exercised = Object.values(tally.coverage.properties).some(({ held, violated }) => held + violated > 0);
  return exercised || hasFailures ? undefined : 'No property was exercised. Skip fewer of them, or run more scenarios.';
}
