import { entry, type Loose } from '../json.js';
import { possibleTokensIn } from '../scenario/token.js';
import { lastingArgs, numberAttempts } from './attempts.js';
import { attributeAmong, makeTwins, settleDoubts, shown, type Attribution } from './attribution.js';
import type { Contract, ToolProfile } from './contract.js';
import type { CallSent, EffectBlocked, SiteEntered, ToolEnded } from './history.js';
import { carriesInvalidArgs } from './invalid-args.js';
import type { RequestLabels } from './request-labels.js';
import type { CallRecord, Moment, RequestRecord, ToolRun } from './trace.js';

/** What entering a wrapped function turned out to be. */
export interface Entered {
  /** Absent where it belongs to no call, as a framework's own `execute` may not. */
  readonly call?: CallRecord;
  /** The innermost run so far: its own, or, for a function that only wraps the tool, the one around it. */
  readonly run?: ToolRun;
  /** It was handed several calls, so what it runs need not belong to `call`. */
  readonly batch?: boolean;
}

const NO_RIVALS: readonly CallRecord[] = [];
const lastRunFailed = ({ runs }: CallRecord): boolean => runs.length > 0 && runs.at(-1)?.ending !== 'returned';

/** Works out which call each tool run belongs to. */
export class CallLabels {
  readonly calls: CallRecord[] = [];
  readonly runs: ToolRun[] = [];
  hasCrashed = false;
  /** Other conversations run at the same time, and a run without a token might be any of theirs. */
  overlaps = false;
  readonly #contract: Contract;
  readonly #requests: RequestLabels;
  readonly #entered = new Map<number | undefined, Entered>();
  readonly #byToken = new Map<string, CallRecord>();
  #schemas?: Map<CallRecord, Loose>;
  #doubts?: Map<ToolRun, readonly CallRecord[]>;

  constructor(contract: Contract, requests: RequestLabels) {
    this.#contract = contract;
    this.#requests = requests;
  }

  addCall(
    { id, tool, argsText, token, fault, edgy = false, forced, repeats, schema, needsNoArgs }: CallSent,
    request?: RequestRecord,
  ): CallRecord {
    const repeated = this.calls[repeats ?? -1];
    const call: CallRecord = {
      id,
      tool,
      argsText,
      token,
      request,
      fault,
      edgy,
      mayEndRun: request !== undefined && (forced === true || entry(this.#contract.endsOn, tool) !== undefined),
      needsNoArgs,
      redoes: fault ? undefined : repeated,
      twins: repeated?.twins ?? [],
      delivered: request ? 'none' : 'whole',
      runs: [],
    };
    call.twins.push(call);
    this.calls.push(call);
    this.#requests.open.push(call);
    if (token) this.#byToken.set(token, call);
    if (schema) (this.#schemas ??= new Map()).set(call, schema);
    return call;
  }

  entered(id: number | undefined): Entered | undefined {
    return this.#entered.get(id);
  }

  readonly profileOf = (call: CallRecord): ToolProfile | undefined =>
    this.#contract.profile?.tools.find((tool) => tool.name === call.tool);

  /** Whether the site is what this call is meant to run, as opposed to a wrapper or a fallback. */
  serves(site: string, call: CallRecord): boolean {
    if (!call.request) return site === call.tool;
    if (!this.#contract.profile) return true;
    const sites = this.profileOf(call)?.sites;
    return sites?.length ? sites.includes(site) : site === call.tool;
  }

  #callsNamedIn(text: string): CallRecord[] {
    return possibleTokensIn(text).flatMap((token) => this.#byToken.get(token) ?? []);
  }

  /**
   * The arguments that came from the model. Others are context, options or a framework's whole state: they change
   * between attempts, and may quote earlier calls.
   */
  #modelArgs({ args, siteKind }: SiteEntered): string {
    if (args.length === 1) return args[0] as string;
    const { open } = this.#requests;
    const namesOneCall = (text: string): boolean => {
      const [call, ...others] = new Set(this.#callsNamedIn(text));
      if (!call) return text !== '' && open.some(({ argsText }) => argsText === text);
      return others.length === 0 && (open.includes(call) || call.runs.some((run) => run.args.endsWith(text)));
    };
    const isId = (text: string): boolean => this.calls.some(({ id }) => id !== '' && text === `"${id}"`);
    const named = args.findIndex(namesOneCall);
    // A framework passes the model's arguments first, or right after the call's id.
    if (siteKind === 'found') return args[named >= 0 ? named : args.findIndex((text) => !isId(text))] ?? '';
    const firstObject = args.findIndex((text) => text.startsWith('{'));
    const last = named >= 0 ? named : firstObject >= 0 ? firstObject : args.length - 1;
    return args
      .filter((text, index) => text !== '' && (index === last || (index < last && !text.startsWith('{'))))
      .join(', ');
  }

  /** `enclosing` is the call whose tool is running now. */
  #attribute(
    { site, siteKind, args: argTexts }: SiteEntered,
    args: string,
    enclosing: CallRecord | undefined,
  ): Attribution | undefined {
    const { open } = this.#requests;
    const named =
      this.#callsNamedIn(args).at(-1) ?? open.findLast(({ id }) => id !== '' && argTexts.includes(`"${id}"`));
    if (named) return shown(named);
    if (this.overlaps) return enclosing && shown(enclosing);
    const { profile } = this.#contract;
    const among = (calls: readonly CallRecord[]): Attribution => attributeAmong(calls, { site, args }, this.profileOf);
    const asked = open.filter((call) => call.request && call.delivered !== 'none');
    const reachable = enclosing
      ? asked.filter((call) => call.request?.insideTool && call !== enclosing && !call.result)
      : asked;
    const invented = reachable.filter(({ fault }) => fault?.kind === 'args.unknown-tool');
    const served = reachable.filter((call) => this.serves(site, call));
    if (served.length > 0) return among([...new Set([...served, ...invented])]);
    if (enclosing) return shown(enclosing);
    if (siteKind === 'found') {
      const latest = profile && this.calls.findLast((call) => this.serves(site, call));
      return latest && shown(latest);
    }
    // No open call is meant to run this site. It is a retry that outlived its step, a fallback, or the loop's own idea.
    const lasting = lastingArgs(site, args, profile);
    const isRetried = (call: CallRecord): boolean =>
      lastRunFailed(call) && call.runs.some((run) => run.site === site && run.lastingArgs === lasting);
    if (!profile?.directSites.includes(site)) {
      const late = this.calls.findLast(
        (call) => isRetried(call) && (asked.length === 0 || (this.serves(site, call) && invented.length === 0)),
      );
      if (late) return shown(late);
      const troubled = open.filter(lastRunFailed);
      if (troubled.length + asked.length > 0) return among(troubled.length > 0 ? troubled : asked);
    }
    const direct = open.findLast((call) => !call.request && call.tool === site && isRetried(call));
    return shown(direct ?? this.addCall({ id: '', tool: site, argsText: args }));
  }

  enter(entered: SiteEntered, start: Moment): void {
    const { id, site, siteKind, batch } = entered;
    const outer = this.#entered.get(entered.inside);
    const args = this.#modelArgs(entered);
    const { call, rivals = NO_RIVALS } = this.#attribute(entered, args, outer?.batch ? undefined : outer?.call) ?? {};
    const isFallback = call !== undefined && !this.serves(site, call);
    // Something inside a found function may be the tool, so that the function's own timeouts and retries are tested too.
    if (!call || (siteKind === 'found' && isFallback))
      return void this.#entered.set(id, call ? { call, run: outer?.run, batch } : (outer ?? {}));
    const schema =
      this.#contract.strict && siteKind !== 'http' && siteKind !== 'mcp' ? this.#schemas?.get(call) : undefined;
    const run: ToolRun = {
      id,
      start,
      site,
      siteKind,
      call,
      certainty: 'shown',
      isFallback,
      inside: outer?.run,
      args,
      lastingArgs: lastingArgs(site, args, this.#contract.profile),
      attempt: 1,
      afterCrash: this.hasCrashed,
      invalidArgs: schema !== undefined && !isFallback && carriesInvalidArgs(call, schema, entered.args),
      worked: true,
      ending: 'pending',
    };
    call.runs.push(run);
    this.runs.push(run);
    this.#entered.set(id, { call, run, batch });
    if (rivals.length > 0) (this.#doubts ??= new Map()).set(run, rivals);
    // One run that takes all the open calls leaves none to be judged alone.
    if (batch) makeTwins(this.#requests.open.filter(({ request }) => request));
  }

  update(id: number, facts: Partial<ToolRun>): void {
    Object.assign(this.#entered.get(id)?.run ?? {}, facts);
  }

  end({ id, ending, value, synchronous }: ToolEnded, end: Moment): void {
    const run = this.#entered.get(id)?.run;
    if (!run || run.end) return;
    run.ending = ending;
    run.end = end;
    run.value = value;
    run.synchronous = synchronous;
  }

  noteBlock({ inside, effect }: EffectBlocked): void {
    for (let run = this.#entered.get(inside)?.run; run; run = run.inside) if (!run.end) run.block = effect.kind;
  }

  finish(): void {
    if (this.#doubts) settleDoubts(this.#doubts);
    for (const call of this.calls) numberAttempts(call, this.#contract.profile);
  }
}
