import { faultAt, type Call, type Fault, type Scenario } from '../scenario/scenario.js';
import { hasToken, tokensIn } from '../scenario/token.js';
import type { Loose } from '../json.js';
import type { Profile, ToolProfile } from './contract.js';
import type { RequestLedger } from './request-labels.js';
import type { CallRecord, SiteKind, ToolRun } from './trace.js';

/** A function or route that loopcheck has wrapped. */
export interface Site {
  readonly name: string;
  readonly kind: SiteKind;
}

/** What the scenario holds in store for a call. */
export interface Plan {
  readonly script: Omit<Call, 'tool'>;
  readonly schema?: Loose;
  tries: number;
}

/** A loop with one tool may not look at the name, and run that tool for such a call. */
const isStray = ({ fault }: CallRecord): boolean => fault?.kind === 'args.unknown-tool';

function makeTwins(calls: readonly CallRecord[]): void {
  if (calls.length < 2) return;
  const twins = [...new Set(calls.flatMap((call) => call.twins))];
  for (const twin of twins) twin.twins = twins;
}

/** Works out which call each tool run belongs to, and which fault it meets. */
export class CallLedger {
  readonly calls: CallRecord[] = [];
  readonly runs: ToolRun[] = [];
  readonly #plans = new Map<CallRecord, Plan>();
  readonly #byToken = new Map<string, CallRecord>();
  readonly #scenario: Scenario;
  readonly #profile?: Profile;
  readonly #requests: RequestLedger;
  #directCalls = 0;

  constructor(scenario: Scenario, profile: Profile | undefined, requests: RequestLedger) {
    this.#scenario = scenario;
    this.#profile = profile;
    this.#requests = requests;
  }

  add(call: CallRecord, plan: Plan, repeats?: CallRecord): void {
    if (repeats) call.twins = repeats.twins;
    call.twins.push(call);
    this.calls.push(call);
    this.#plans.set(call, plan);
    this.#requests.open.push(call);
    if (call.request) for (const token of tokensIn(call.argsText)) this.#byToken.set(token, call);
  }

  planOf(call: CallRecord): Plan {
    return this.#plans.get(call) as Plan;
  }

  #profileOf(call: CallRecord): ToolProfile | undefined {
    return this.#profile?.tools.find((tool) => tool.name === call.tool);
  }

  #callsNamedIn(text: string): CallRecord[] {
    return tokensIn(text)
      .map((token) => this.#byToken.get(token))
      .filter((call) => call !== undefined);
  }

  /** Whether the text has one call's token, and that call awaits its result or has run with this very text. */
  namesOneOpenCall(text: string): boolean {
    const [call, ...others] = new Set(this.#callsNamedIn(text));
    return (
      call !== undefined &&
      others.length === 0 &&
      (this.#requests.open.includes(call) || call.runs.some(({ args }) => args.endsWith(text)))
    );
  }

  /** Whether the site is what this call is meant to run, as opposed to a wrapper or a fallback. */
  serves(site: Site, call: CallRecord): boolean {
    if (!call.request) return site.name === call.tool;
    if (!this.#profile) return true;
    const sites = this.#profileOf(call)?.sites;
    return sites?.length ? sites.includes(site.name) : site.name === call.tool;
  }

  /** The call that a run with these arguments belongs to. `enclosing` is the call whose tool is running now. */
  attribute(site: Site, args: string, enclosing: CallRecord | undefined): CallRecord | undefined {
    const byToken = this.#callsNamedIn(args).at(-1);
    if (byToken) return byToken;
    const open = this.#requests.open.filter((call) => call.delivered !== 'none');
    const asked = open.filter((call) => call.request);
    const bySubAgent = asked.filter((call) => call.request?.insideTool && call !== enclosing && !call.result);
    if (enclosing && bySubAgent.length === 0) return enclosing;
    const candidates = (enclosing ? bySubAgent : asked).filter((call) => this.serves(site, call));
    if (candidates.length > 0) return this.#choose(candidates, site, args);
    if (enclosing || site.kind === 'found')
      return enclosing ?? this.calls.findLast((call) => this.#profile && this.serves(site, call));
    const lastRunFailed = (call: CallRecord): boolean => call.runs.at(-1)?.ending !== 'returned';
    if (!this.#profile?.directSites.includes(site.name)) {
      const retriedLate = this.calls.findLast(
        (call) =>
          (asked.length === 0 || (this.serves(site, call) && !asked.some(isStray))) &&
          call.runs.some((run) => run.site === site.name && run.args === args) &&
          lastRunFailed(call),
      );
      if (retriedLate) return retriedLate;
      // A fallback, for one of the calls that have not come good.
      const troubled = open.filter((call) => call.runs.length > 0 && lastRunFailed(call));
      const owners = troubled.length > 0 ? troubled : asked;
      if (owners.length > 0) return this.#choose(owners, site, args);
    }
    return (
      open.findLast(
        (call) => !call.request && call.tool === site.name && call.argsText === args && lastRunFailed(call),
      ) ?? this.#addDirect(site, args)
    );
  }

  #choose(candidates: CallRecord[], site: Site, args: string): CallRecord {
    // The run has no token, so it is not a call whose token would have come with it.
    const tokenless = candidates.filter(
      (call) =>
        !(
          this.#profileOf(call)?.keepsToken &&
          !call.fault &&
          !call.edgy &&
          call.delivered === 'whole' &&
          hasToken(call.argsText)
        ),
    );
    const likely = tokenless.length > 0 ? tokenless : candidates;
    const named = likely.filter((call) => site.name === call.tool || args.includes(JSON.stringify(call.tool)));
    const narrowed = named.length > 0 ? named : likely;
    const equal = narrowed.filter((call) => args.endsWith(call.argsText) && call.argsText !== '');
    const alike = equal.length > 0 ? equal : narrowed;
    const isNew = (call: CallRecord): boolean => call.runs.every((run) => run.site !== site.name);
    const seemsRepeat = !alike.some(isNew);
    // A loop that repairs, defaults, clamps or derives arguments can make them equal to another call's.
    const mayBeIts = (call: CallRecord): boolean =>
      call.fault !== undefined ||
      call.edgy ||
      call.delivered === 'part' ||
      (seemsRepeat && isNew(call)) ||
      this.#profileOf(call)?.fansOut === true;
    const strays = seemsRepeat ? this.#requests.open.filter(isStray) : [];
    makeTwins([...narrowed.filter((call) => alike.includes(call) || mayBeIts(call)), ...strays]);
    const failedSo = (call: CallRecord): boolean =>
      call.runs.at(-1)?.args === args && call.runs.at(-1)?.ending === 'failed';
    return (alike.find(isNew) ??
      alike.find(failedSo) ??
      alike[0]?.twins.find((twin) => narrowed.includes(twin) && isNew(twin)) ??
      alike[0]) as CallRecord;
  }

  #addDirect(site: Site, args: string): CallRecord {
    const call: CallRecord = {
      id: '',
      tool: site.name,
      argsText: args,
      edgy: false,
      mayEndRun: false,
      twins: [],
      delivered: 'whole',
      runs: [],
    };
    const schedule = this.#profile?.directSites.includes(site.name)
      ? this.#scenario.direct?.[this.#directCalls++]
      : undefined;
    this.add(call, { script: schedule ?? {}, tries: 0 });
    return call;
  }

  /** One run is taking all the open calls at once, so none can be judged alone. */
  noteBatch(): void {
    makeTwins(this.#requests.open.filter((call) => call.request));
  }

  /** The fault that this run of the site meets. A tool with several sites has its faults at one. */
  nextFault(site: Site, call: CallRecord): Fault | undefined {
    const plan = this.planOf(call);
    const { script } = plan;
    if (!this.serves(site, call))
      return script.fallback && faultAt(script.fallback, call.runs.filter((run) => run.standsBy).length);
    const sites = call.request ? this.#profileOf(call)?.sites : undefined;
    if (sites?.length && sites[(script.site ?? 0) % sites.length] !== site.name) return undefined;
    return faultAt(script, plan.tries++);
  }
}
