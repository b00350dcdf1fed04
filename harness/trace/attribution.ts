import type { ToolProfile } from './contract.js';
import type { CallRecord, ToolRun } from './trace.js';

// One rule for a run that carries no token. The first run with exactly a call's arguments is that call's. Any other
// might be any call's that was open, apart from one that has shown a run of its own with other arguments. Calls that
// share a run in this way become twins, and share their allowances.

export interface Attribution {
  /** The likeliest owner. Faults follow it, and no verdict rests on it alone. */
  readonly call: CallRecord;
  /** The other calls that the run might belong to. */
  readonly rivals: readonly CallRecord[];
}

export const shown = (call: CallRecord): Attribution => ({ call, rivals: [] });

const narrowed = <T>(items: readonly T[], test: (item: T) => boolean): readonly T[] =>
  items.some(test) ? items.filter(test) : items;

export function attributeAmong(
  candidates: readonly CallRecord[],
  { site, args }: Pick<ToolRun, 'site' | 'args'>,
  profileOf: (call: CallRecord) => ToolProfile | undefined,
): Attribution {
  const wouldBringToken = (call: CallRecord): boolean =>
    call.token !== undefined &&
    profileOf(call)?.keepsToken === true &&
    !call.fault &&
    !call.edgy &&
    call.delivered === 'whole';
  // One tool may use another's function as well as its own.
  const isAnothersTool = candidates.some(({ tool }) => tool === site);
  // A loop with one tool may not look at the name, and run that tool for an invented one.
  const isNamed = (call: CallRecord): boolean =>
    site === call.tool ||
    args.includes(JSON.stringify(call.tool)) ||
    (isAnothersTool && profileOf(call)?.sites.includes(site) === true);
  const tokenless = narrowed(candidates, (call) => !wouldBringToken(call));
  const named = narrowed(tokenless, isNamed);
  const possible = tokenless.filter((call) => named.includes(call) || call.fault?.kind === 'args.unknown-tool');
  const exact = named.filter(
    (call) => call.delivered === 'whole' && call.argsText !== '' && args.endsWith(call.argsText),
  );
  const hasNotRun = (call: CallRecord): boolean => call.runs.every((run) => run.site !== site);
  const awaitsRetry = ({ runs }: CallRecord): boolean =>
    runs.at(-1)?.args === args && runs.at(-1)?.ending !== 'returned';
  const first = exact.find(hasNotRun);
  if (first && exact.length === 1 && !possible.some((call) => profileOf(call)?.fansOut)) return shown(first);
  const likely = narrowed(
    named,
    ({ delivered, fault }) => delivered === 'whole' && fault?.kind !== 'args.unknown-tool',
  );
  const hasFailed = (call: CallRecord): boolean => awaitsRetry(call) && call.runs.at(-1)?.ending === 'failed';
  const call = (first ??
    likely.find(hasFailed) ??
    exact[0] ??
    likely.find(hasNotRun) ??
    likely.find(awaitsRetry) ??
    likely[0]) as CallRecord;
  return { call, rivals: possible.filter((rival) => rival !== call) };
}

export function makeTwins(calls: readonly CallRecord[]): void {
  const twins = [...new Set(calls.flatMap((call) => call.twins))];
  for (const twin of twins) twin.twins = twins;
}

/** Once every run is known, rules out the rivals that are accounted for. */
export function settleDoubts(doubts: ReadonlyMap<ToolRun, readonly CallRecord[]>): void {
  for (const [run, rivals] of doubts) {
    const isAccountedFor = ({ runs }: CallRecord): boolean =>
      runs.some((own) => own.site === run.site && own.args !== run.args && !doubts.has(own));
    const remaining = rivals.filter((rival) => !isAccountedFor(rival));
    if (remaining.length === 0) continue;
    run.certainty = 'unknown';
    makeTwins([run.call, ...remaining]);
  }
}
