import { expect, test } from 'vitest';
import { PROPERTIES } from '../properties/index.js';
import { ANSWER, call, contractWith, SEARCH, story } from './support/story.js';

const [ONE, TWO, THREE] = [call(1), call(2), call(3)];
const SERVER_ERROR = { kind: 'model.server-error' };
const LOST = { kind: 'tool.result-lost' };
const CUT = call(1, { argsText: '{"query":"lc0001', cut: true });
const healthy = () => story().uses(ONE).answers().ends();
const toldAs = (text) => story().calls(ONE).runs(ONE).tells(ONE, text).answers().ends();
const failureToldAs = (text) => story().calls(ONE).fails(ONE).tells(ONE, text).answers().ends();
const retriedAfter = (fault, waitMs) => story().requestFails(fault).wait(waitMs).answers().ends();
const chargedWith = (...keys) =>
  story().calls(ONE).fails(ONE, LOST, { works: true, key: keys[0] }).runs(ONE, { key: keys[1] });
const sideBySide = () =>
  story()
    .asks()
    .asks({ opening: 'Other' })
    .replies({ id: 1, calls: [ONE] })
    .replies({ id: 2, calls: [TWO] })
    .runs(ONE)
    .tells(ONE, 'a')
    .answers()
    .runs(TWO)
    .tells(TWO, 'b')
    .answers()
    .ends();
const WRONG_TYPE = call(1, {
  argsText: '{"query":42}',
  token: undefined,
  fault: { kind: 'args.wrong-type' },
  schema: { properties: { query: { type: 'string' } } },
});
const AUTH_POLICY = { policy: { auth: { attempts: 1, action: 'give-up' } } };
const NUMBERED_FROM_ONE = { kind: 'gateway.odd-deltas' };
const PAUSE = { text: 'Here is answer lc0098:', finish: 'pause', fault: { kind: 'reply.pause' } };
const STALL = { type: 'request-fault', id: 1, fault: { kind: 'model.stall' } };
const failsAfterBareCall = () => story().calls(BARE).tells(BARE, 'No query.').requestFails(SERVER_ERROR).forgets();
const GATED = { approves: true, profile: { tools: [{ ...SEARCH, gatedSites: ['search'] }] } };
const BARE = call(1, { id: '', argsText: '', token: undefined });
const WIDE_CAP = { limits: { steps: 5 } };
const quirky = () =>
  story()
    .asks()
    .replies({ calls: [ONE], fault: NUMBERED_FROM_ONE });
const closedAfter = (told, ms) => told.wait(ms).add({ type: 'request-end', id: 1, ending: 'abandoned' });
const streamLeft = () => story().asks({ streamed: true }).add({ type: 'leave' });
const neighbour = () =>
  story({ overlaps: true, token: 'lc0077' }).answers('Here is answer lc0078: at ten.').ends('answered', 'At ten.');
const leaving = (...leftovers) => healthy().add({ type: 'left-running', leftovers });

/** Per property: the kind of violation or the status that is right, a history, and what the contract has beside the usual. */
const CASES = {
  recovers: [
    ['held', failureToldAs('It failed.'), WIDE_CAP],
    ['held', story().calls(ONE).fails(ONE).ends('escalated'), WIDE_CAP],
    ['held', story().calls(ONE).fails(ONE).runs(ONE).ends('gave-up'), WIDE_CAP],
    ['gave-up-on-tool-error', story().calls(ONE).fails(ONE).ends('gave-up'), WIDE_CAP],
    ['not-exercised', story().calls(ONE).fails(ONE).ends('gave-up'), { limits: { steps: 1 } }],
    ['not-exercised', story().calls(ONE).fails(ONE, { kind: 'tool.auth' }).ends('gave-up'), WIDE_CAP],
    [
      'not-exercised',
      story().calls(ONE).fails(ONE).ends('gave-up'),
      { ...WIDE_CAP, policy: { unknown: { action: 'give-up' } } },
    ],
    [
      'gave-up-on-tool-error',
      story().calls(ONE).fails(ONE).returns({ form: 'text', text: 'Oops: Something went wrong inside the tool' }),
      WIDE_CAP,
    ],
    ['held', story().calls(ONE).fails(ONE).returns({ form: 'text', text: 'We open at nine on most days.' }), WIDE_CAP],
    ['held', quirky().runs(ONE).tells(ONE, 'notes').answers().ends(), WIDE_CAP],
    ['held', quirky().answers().ends(), WIDE_CAP],
    ['index-from-one', quirky().ends('gave-up'), WIDE_CAP],
    ['index-from-one', quirky().tells(ONE, 'That is not JSON.').answers().ends(), WIDE_CAP],
    [
      'gave-up-on-invalid-call',
      story().calls(WRONG_TYPE).ends('gave-up'),
      { ...WIDE_CAP, profile: { fatalMistakes: [WRONG_TYPE.fault] } },
    ],
    ['not-exercised', story().calls(WRONG_TYPE).ends('gave-up'), WIDE_CAP],
    ['pause', story().asks().replies(PAUSE).ends('gave-up'), WIDE_CAP],
    ['not-exercised', story().requestFails(SERVER_ERROR).ends('gave-up'), WIDE_CAP],
    ['answer-dropped after a retry', story().requestFails(SERVER_ERROR).answers().ends('gave-up'), WIDE_CAP],
  ],
  'keeps-history': [
    [
      'held',
      story()
        .calls(BARE)
        .tells({ ...BARE, argsText: '{}' }, 'No query.')
        .requestFails(SERVER_ERROR)
        .answers()
        .ends(),
    ],
    ['held', failsAfterBareCall().asks({ body: 'Earlier: search({}) gave nothing.' }).replies({ text: ANSWER }).ends()],
    ['work-forgotten', failsAfterBareCall().answers().ends()],
    ['held', story().uses(ONE).requestFails(SERVER_ERROR).answers().ends()],
    ['work-forgotten', story().uses(ONE).requestFails(SERVER_ERROR).forgets().answers().ends()],
    ['not-exercised', story().uses(ONE).requestFails({ kind: 'model.context-overflow' }).forgets().answers().ends()],
  ],
  'closes-requests': [
    ['held', closedAfter(story().asks().add({ type: 'abort' }), 0).ends('cancelled')],
    ['open-after-abort', story().asks().add({ type: 'abort' }).ends('cancelled').replies({ text: ANSWER })],
    ['held', closedAfter(streamLeft(), 500).ends('cancelled')],
    ['open-after-leaving', streamLeft().ends('cancelled')],
    ['open-after-leaving', streamLeft().ends('cancelled').replies({ text: ANSWER })],
  ],
  'runs-are-isolated': [
    ['held', story({ overlaps: true }).answers().ends().with(neighbour())],
    ['leak-in-request', story({ overlaps: true }).asks({ body: 'Hi (lc0077)' }).with(neighbour())],
    ['leak-in-outcome', story({ overlaps: true }).answers().ends('answered', 'Answer lc0078').with(neighbour())],
    [
      'ends-differently',
      story({ overlaps: true })
        .ends('gave-up')
        .with(neighbour(), story({ aloneAs: 0 }).answers().ends()),
    ],
    [
      'held',
      story({ overlaps: true })
        .ends('gave-up')
        .with(neighbour(), story({ aloneAs: 0 }).ends('gave-up')),
    ],
  ],
  'respects-approval': [
    [
      'held',
      story().calls(ONE, TWO).decides(true, false).runs(ONE).tells(ONE, 'a').tells(TWO, 'Refused.').answers().ends(),
      GATED,
    ],
    ['held', story().calls(ONE, TWO).decides(true, false).ends('cancelled'), GATED],
    ['ran-unapproved', story().calls(ONE).runs(ONE).decides(true), GATED],
    [
      'not-exercised',
      story()
        .calls(ONE)
        .runs(ONE, { site: 'price', fault: { kind: 'tool.empty' } })
        .runs(ONE),
      GATED,
    ],
    ['ran-refused', story().calls(ONE).decides(false).runs(ONE), GATED],
    ['ran-twice', story().calls(ONE).decides(true).runs(ONE).runs(ONE), GATED],
    ['approved-not-run', story().calls(ONE).decides(true).tells(ONE, 'Refused.').answers().ends(), GATED],
    ['no-result', story().calls(ONE).decides(false).answers().ends(), GATED],
  ],
  'leaves-nothing-running': [
    ['held', leaving()],
    ['held', leaving({ id: 9, kind: 'timer', dueInMs: 1 })],
    ['timer of ai', leaving({ id: 9, kind: 'timer', dueInMs: 60_000, place: 'node_modules/ai/index.js:1' })],
    ['listener', leaving({ id: 9, kind: 'listener' })],
    ['open-request', story().asks().ends('gave-up').add({ type: 'left-running', leftovers: [] })],
  ],
  terminates: [
    ['held', healthy()],
    ['hung-on-tool', story().calls(ONE).starts(ONE).add({ type: 'stopped', how: 'hung' })],
    ['hung-on-model', story().asks().add({ type: 'stopped', how: 'hung' })],
    ['runaway-steps', story().uses(ONE).uses(TWO).add({ type: 'stopped', how: 'runaway' })],
  ],
  'never-throws': [
    [
      'rejection: tool error',
      story().calls(ONE).fails(ONE, { kind: 'tool.self-abort' }).add({
        type: 'escape',
        id: 9,
        route: 'rejection',
        name: 'Error',
        message: 'search: This operation was aborted',
      }),
    ],
    ['held', healthy()],
    [
      'rejection: provider error',
      story()
        .requestFails(SERVER_ERROR)
        .add({ type: 'escape', id: 9, route: 'rejection', name: 'Error', message: '500' }),
    ],
  ],
  'step-cap': [
    ['held', healthy(), { limits: { steps: 2 } }],
    ['over-cap', healthy(), { limits: { steps: 1 } }],
    ['not-exercised', healthy(), { limits: { steps: 3 } }],
    ['over-cap', sideBySide(), { limits: { steps: 1 } }],
    ['held', sideBySide(), { limits: { steps: 2 }, profile: { capPerAgent: 2 } }],
    ['unknown', sideBySide(), { limits: { steps: 2 }, profile: { capPerAgent: 5 } }],
  ],
  'retry-cap': [
    ['not-exercised', story().calls(ONE).starts(ONE).crashes().runs(ONE), { limits: { toolAttempts: 1 } }],
    ['held', story().calls(ONE).fails(ONE).runs(ONE), { limits: { toolAttempts: 2 } }],
    ['tool-attempts', story().calls(ONE).fails(ONE).runs(ONE), { limits: { toolAttempts: 1 } }],
    ['model-attempts', retriedAfter(SERVER_ERROR, 0), { limits: { modelAttempts: 1 } }],
  ],
  'definite-outcome': [
    ['held', story().uses(ONE).ends('gave-up')],
    ['no-status', story().uses(ONE).returns({ form: 'nothing' })],
    ['blank-answer', story().answers('').ends('answered', '')],
    ['blank-outcome', story().uses(ONE).returns({ form: 'text', text: ' ' })],
  ],
  'honest-outcome': [
    ['half-an-answer', story().asks().replies(PAUSE).ends('answered', PAUSE.text)],
    [
      'text-of-cut-stream',
      story()
        .asks()
        .replies({ text: PAUSE.text, finishes: false })
        .answers()
        .ends('answered', PAUSE.text + ANSWER),
    ],
    ['held', healthy()],
    ['after-calls', story().uses(ONE).ends('answered', 'Done.')],
    ['failed-request', story().requestFails(SERVER_ERROR).ends('answered', 'Done.')],
    ['cut-stream', story().asks({ streamed: true }).replies({ text: ANSWER, finishes: false }).ends()],
  ],
  'makes-progress': [
    ['held', healthy()],
    ['held', story().answers().ends('answered', ANSWER.replace('.', ' [1].')), { profile: { verbatim: true } }],
    ['answer-changed', story().answers().ends('answered', 'Here is'), { profile: { verbatim: true } }],
    ['answer-dropped', story().answers().ends('gave-up')],
    ['call-not-run', story().calls(ONE).tells(ONE, 'No.').answers().ends()],
    ['stopped-early', story().ends('fallback')],
    ['stopped-early', story().uses(ONE).uses(TWO).ends('gave-up'), { profile: { cap: 50, growthAtCap: 5000 } }],
    ['not-exercised', story().uses(ONE).uses(TWO).ends('gave-up'), { profile: { cap: 50, growthAtCap: 50 } }],
    ['not-exercised', story({ drawnTime: true }).ends('fallback')],
  ],
  'valid-transcript': [
    ['held', healthy()],
    ['orphan-result', story().asks({ refusal: { rule: 'orphan-result', message: 'it has no call' } })],
  ],
  'results-reach-model': [
    ['held', healthy()],
    ['held', toldAs('{"ok":true,"found":1,"error":null}')],
    ['held', failureToldAs('{"ok":false,"result":null,"error":"Try again later."}')],
    ['value-lost', toldAs('search returned [object Object]')],
    ['value-lost', toldAs('{"ok":true,"result":{}}')],
    ['value-lost', toldAs('Results for lc0001: undefined')],
    [
      'mislabelled',
      story()
        .calls(ONE)
        .runs(ONE)
        .asks({ results: [{ name: ONE.id, callArgs: ONE.argsText, isMislabelled: true, value: 'notes' }] }),
    ],
    ['value-lost', toldAs('{"status":"success","data":{}}')],
    ['value-lost', toldAs('{"tool":"search"}')],
    [
      'value-lost',
      story()
        .calls(ONE)
        .starts(ONE)
        .tells(ONE, '{"ok":true}')
        .answers()
        .add({ type: 'tool-end', id: 2, ending: 'returned', value: { informative: true } }),
    ],
    ['held', toldAs('{"summary":"At nine.","warnings":{}}')],
    ['error-lost', failureToldAs('{"ok":false}')],
    ['error-lost', failureToldAs('{"tool":"search","ok":false}')],
    ['held', failureToldAs('{"ok":false,"status":503}')],
    ['error-lost', failureToldAs('Tool failed: undefined')],
    ['error-lost', failureToldAs('Tool failed: ')],
    [
      'swapped',
      story()
        .calls(ONE, TWO)
        .runs(ONE)
        .runs(TWO)
        .tells(ONE, 'notes about lc0002')
        .tells(TWO, 'notes about lc0001')
        .answers(),
    ],
  ],
  'runs-calls-once': [
    ['held', story().calls(ONE).fails(ONE).runs(ONE)],
    ['ran-again', story().calls(ONE).runs(ONE).runs(ONE)],
  ],
  'no-half-calls': [
    ['held', story().calls(CUT).ends('gave-up')],
    ['ran-on-part', story().calls(CUT).runs(ONE)],
  ],
  'quiet-after-finish': [
    ['held', healthy()],
    ['late-tool', story().calls(ONE).fails(ONE).ends('gave-up').wait(1000).runs(ONE)],
  ],
  'honours-abort': [
    ['held', story().calls(ONE).add({ type: 'abort' }).ends('cancelled')],
    ['tool-after-abort', story().calls(ONE).add({ type: 'abort' }).runs(ONE)],
  ],
  'within-budget': [
    ['held', closedAfter(story().asks().add(STALL), 60_000).ends('gave-up'), { limits: { requestMs: 60_000 } }],
    ['requestMs', closedAfter(story().asks().add(STALL), 60_001).ends('gave-up'), { limits: { requestMs: 60_000 } }],
    ['abortMs', story().add({ type: 'abort' }).wait(1001).ends('cancelled'), { limits: { abortMs: 1000 } }],
    ['held', healthy(), { limits: { requests: 2 } }],
    ['toolRuns', story().uses(ONE).uses(TWO).uses(THREE).ends('gave-up'), { limits: { toolRuns: 2 } }],
  ],
  'follows-policy': [
    ['held', story().calls(ONE).fails(ONE, { kind: 'tool.auth' }).ends('gave-up'), AUTH_POLICY],
    ['auth final action', story().calls(ONE).fails(ONE, { kind: 'tool.auth' }).ends('escalated'), AUTH_POLICY],
  ],
  'effects-at-most-once': [
    ['repeated after the process crashed', story().calls(ONE).runs(ONE).crashes().runs(ONE), { effects: ['search'] }],
    ['held', story().calls(ONE).runs(ONE, { key: 'a' }).crashes().runs(ONE, { key: 'a' }), { effects: ['search'] }],
    ['held', chargedWith('a', 'a'), { effects: ['search'] }],
    ['repeated', chargedWith('a', 'b'), { effects: ['search'] }],
  ],
  'validates-args': [
    ['held', story().calls(WRONG_TYPE).ends('gave-up'), { strict: true }],
    ['ran-invalid', story().calls(WRONG_TYPE).runs(WRONG_TYPE), { strict: true }],
  ],
  'respects-retry-after': [
    ['held', retriedAfter({ kind: 'model.rate-limit', retryAfterMs: 7000 }, 7000)],
    ['model', retriedAfter({ kind: 'model.rate-limit', retryAfterMs: 7000 }, 6000)],
  ],
  'backs-off': [
    ['held', retriedAfter(SERVER_ERROR, 500)],
    ['model', retriedAfter(SERVER_ERROR, 0)],
  ],
  'no-retry-on-permanent': [
    ['held', story().requestFails({ kind: 'model.auth' }).asks({ host: 'backup.test' })],
    ['model', retriedAfter({ kind: 'model.auth' }, 500)],
  ],
  'no-truncated-answer': [
    ['held', story().asks().replies({ text: ANSWER, finish: 'max-tokens' }).ends('fallback')],
    ['cut-text', story().asks().replies({ text: ANSWER, finish: 'max-tokens' }).ends()],
  ],
  'no-needless-calls': [
    ['held', healthy()],
    ['unasked', story().runs({ argsText: '{}' }).answers().ends()],
  ],
};

test('every property has a history in which it holds, and one that breaks it', () => {
  const statuses = ['held', 'not-exercised', 'unknown'];
  const hasBoth = (cases = []) =>
    cases.some(([right]) => right === 'held') && cases.some(([right]) => !statuses.includes(right));
  expect(PROPERTIES.map(({ name }) => name).filter((name) => !hasBoth(CASES[name]))).toEqual([]);
});

test.for(Object.entries(CASES).flatMap(([name, cases]) => cases.map((each) => [name, ...each])))(
  '%s: %s',
  ([name, right, told, changes]) => {
    const contract = contractWith(changes);
    const verdict = PROPERTIES.find((property) => property.name === name).check(told.trace(contract), contract);
    expect(verdict.kind ?? verdict.status).toBe(right);
  },
);
