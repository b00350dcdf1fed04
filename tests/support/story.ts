import { EMPTY_PROFILE, PLAIN_CONTRACT } from '../../harness/trace/contract.js';
import { foldHistory } from '../../harness/trace/fold.js';

export const ANSWER = 'Here is answer lc0099: at nine.';
export const SEARCH = { name: 'search', via: [], sites: ['search'], keepsToken: true, reported: true };

/** The contract of a loop with one tool, `search`, with `changes` laid over it and over its profile. */
export function contractWith({ profile, ...changes } = {}) {
  return { ...PLAIN_CONTRACT, profile: { ...EMPTY_PROFILE, tools: [SEARCH], ...profile }, ...changes };
}

/** A call to `search`. Its number gives its id and its token. */
export const call = (number, more = {}) => ({
  id: `call_${number}`,
  tool: 'search',
  argsText: `{"query":"lc000${number}"}`,
  token: `lc000${number}`,
  ...more,
});

/** Writes a history by hand, an event or a whole exchange at a time. */
export class Story {
  history = [];
  #atMs = 0;
  #id = 0;
  #results = [];

  constructor(start = {}) {
    this.add({ type: 'start', ...start });
  }

  add(what) {
    this.history.push({ conversation: 0, atMs: this.#atMs, what });
    return this;
  }

  wait(ms) {
    this.#atMs += ms;
    return this;
  }

  /** Has the later requests carry this result for the call. */
  tells({ id, tool, argsText }, value) {
    this.#results = [...this.#results, { id, name: tool, callArgs: argsText, value }];
    return this;
  }

  /** Sends a request, and leaves it open. */
  asks(more = {}) {
    const results = this.#results;
    const sent = { wire: 'Chat', host: 'api.test', model: 'm', streamed: false, toolNames: ['search'], opening: 'Hi' };
    const body = JSON.stringify(results);
    return this.add({
      type: 'request',
      id: ++this.#id,
      ...sent,
      historyLength: 1 + 2 * results.length,
      results,
      body,
      ...more,
    });
  }

  /** Answers a request, by default the latest. `whole` is how many of the calls arrive with all their arguments. */
  replies({
    id = this.#id,
    calls = [],
    text = '',
    finish = 'stop',
    whole = calls.length,
    finishes = true,
    fault,
  } = {}) {
    return this.wait(1000)
      .add({ type: 'reply', id, calls, finish, token: /lc\d{4}/.exec(text)?.[0], fault, styles: [] })
      .add({ type: 'delivery', id, text, begun: calls.length, whole, finishes })
      .add({ type: 'request-end', id, ending: finishes ? 'replied' : 'failed' });
  }

  calls(...calls) {
    return this.asks().replies({ calls });
  }

  answers(text = ANSWER) {
    return this.asks().replies({ text });
  }

  requestFails(fault, request = {}) {
    const id = this.asks(request).#id;
    return this.add({ type: 'request-fault', id, fault })
      .wait(200)
      .add({ type: 'request-end', id, ending: 'failed', status: 500 });
  }

  /** Enters a tool's function, and leaves it running. */
  starts({ argsText }, { site = 'search', fault, works = !fault, key } = {}) {
    const id = ++this.#id;
    this.add({ type: 'site', id, site, siteKind: 'declared', args: [argsText] });
    if (fault) this.add({ type: 'tool-fault', id, fault, works });
    return key ? this.add({ type: 'idempotency-key', id, key }) : this;
  }

  #ends(ending, text) {
    return this.add({
      type: 'tool-end',
      id: this.#id,
      ending,
      value: { preview: text, informative: true, mark: text, content: text },
    });
  }

  runs(made, { result = `notes about ${made.token}`, ...options } = {}) {
    return this.starts(made, options).#ends('returned', result);
  }

  fails(made, fault = { kind: 'tool.error' }, options = {}) {
    return this.starts(made, { fault, ...options })
      .wait(50)
      .#ends('failed', 'Something went wrong inside the tool');
  }

  /** A whole healthy step: the model makes the call, the tool runs, and later requests have its result. */
  uses(made) {
    return this.calls(made).runs(made).tells(made, `notes about ${made.token}`);
  }

  returns(returned) {
    return this.add({
      type: 'settled',
      returned: { preview: JSON.stringify(returned.text ?? returned.fields), ...returned },
    });
  }

  ends(status = 'answered', text = status === 'answered' ? ANSWER : undefined) {
    return this.returns({ form: 'record', declared: { status, text }, preview: status });
  }

  /** The run pauses, and the caller says this of each call so far. */
  decides(...approvals) {
    return this.ends('paused').add({
      type: 'continued',
      decisions: approvals.map((approved, call) => ({ call, approved })),
    });
  }

  crashes() {
    return this.add({ type: 'crash' }).add({ type: 'continued' });
  }

  /** Has the later requests carry no results. */
  forgets() {
    this.#results = [];
    return this;
  }

  /** Adds other conversations to the history. */
  with(...others) {
    this.history.push(
      ...others.flatMap(({ history }, index) => history.map((entry) => ({ ...entry, conversation: index + 1 }))),
    );
    return this;
  }

  /** The history goes through JSON, as a saved one would. */
  trace(contract = contractWith()) {
    return foldHistory(JSON.parse(JSON.stringify(this.history)), contract)[0];
  }
}

export const story = (start) => new Story(start);
