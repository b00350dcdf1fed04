import { describe, expect, test } from 'vitest';
import { foldHistory } from '../harness/trace/fold.js';
import { attemptsPerCall } from '../harness/trace/queries.js';
import { ANSWER, call, contractWith, SEARCH, story } from './support/story.js';

const [ONE, TWO] = [call(1), call(2)];
const SERVER_ERROR = { kind: 'model.server-error' };
const roles = ({ requests }) => requests.map(({ role, attempt, side }) => `${side ? 'side' : role} ${attempt}`);
const attempts = ({ runs }) => runs.map(attemptsPerCall);

describe('a request', () => {
  test('after calls is a step, and after a failure an attempt', () => {
    const trace = story().uses(ONE).requestFails(SERVER_ERROR).answers().ends().trace();
    expect([roles(trace), trace.steps]).toEqual([['step 1', 'step 1', 'attempt 2'], 2]);
  });

  test.for([[{ host: 'backup.test' }], [{ model: 'other' }]])('to %o starts its attempts anew', ([elsewhere]) => {
    const trace = story().requestFails(SERVER_ERROR).requestFails(SERVER_ERROR, elsewhere).answers().ends().trace();
    expect(trace.requests.map(({ attempt }) => attempt)).toEqual([1, 1, 2]);
  });

  test('without tools is a side request, and uses up no step', () => {
    const trace = story().asks({ toolNames: [] }).replies({ text: 'A title' }).answers().ends().trace();
    expect([roles(trace), trace.steps]).toEqual([['side 1', 'step 1'], 1]);
  });

  test('beside another has the depth of its own agent', () => {
    const told = story()
      .asks()
      .asks({ opening: 'Other' })
      .replies({ id: 1, calls: [ONE] })
      .replies({ id: 2, text: ANSWER });
    const trace = told.runs(ONE).tells(ONE, 'notes').answers().ends().trace();
    expect([trace.concurrent, trace.requests.map(({ depth }) => depth)]).toEqual([true, [1, 1, 2]]);
  });
});

describe('a tool run', () => {
  const withoutToken = (number, argsText) => call(number, { argsText, token: undefined });
  const tokenless = contractWith({ profile: { tools: [{ ...SEARCH, keepsToken: false }] } });

  test('is shown to be the call whose token it has, in any order', () => {
    const { runs } = story().calls(ONE, TWO).runs(TWO).runs(ONE).trace();
    expect(runs.map((run) => [run.call.id, run.certainty])).toEqual([
      ['call_2', 'shown'],
      ['call_1', 'shown'],
    ]);
  });

  test("is not claimed by text that only has a token's form", () => {
    const made = call(1, { argsText: '{"query":"lc0001","device":"lc0777"}' });
    expect(story().calls(made, TWO).runs(made).trace().runs[0].call.id).toBe('call_1');
  });

  test('without a token is shown by its exact arguments', () => {
    const [a, b] = [withoutToken(1, '{"page":1}'), withoutToken(2, '{"page":2}')];
    const trace = story().calls(a, b).fails(b).runs(a).runs(b).trace(tokenless);
    expect([trace.runs.map((run) => run.call.id), attempts(trace)]).toEqual([
      ['call_2', 'call_1', 'call_2'],
      [1, 1, 2],
    ]);
  });

  test('that could be either of two calls is unknown, and they share their attempts', () => {
    const [a, b] = [withoutToken(1, '{}'), withoutToken(2, '{}')];
    const trace = story().calls(a, b).fails(a).fails(a).runs(a).trace(tokenless);
    expect([trace.runs.map(({ certainty }) => certainty), attempts(trace)]).toEqual([
      ['unknown', 'unknown', 'unknown'],
      [1, 1, 2],
    ]);
  });

  test('with a new request id is an attempt only where the probe showed that id to change', () => {
    const withId = (id) => ({ argsText: `{"query":"lc0001","requestId":"${id}"}` });
    const told = story().calls(ONE).fails(withId('a')).fails(withId('b'));
    const shown = contractWith({ profile: { changingArgs: [{ site: 'search', keys: ['requestId'] }] } });
    expect([attempts(told.trace()), attempts(told.trace(shown))]).toEqual([
      [1, 1],
      [1, 2],
    ]);
  });

  test('is a poll only after a result that the probe showed to be unfinished', () => {
    const polling = contractWith({ profile: { repeats: [{ site: 'search', isPoll: true, finalStates: ['done'] }] } });
    const after = (result) =>
      attempts(story().calls(ONE).runs(ONE, { result }).wait(500).runs(ONE, { result: 'done' }).trace(polling));
    expect([after('running'), after('done')]).toEqual([
      [1, 1],
      [1, 2],
    ]);
  });

  test('of another function after a failure is a fallback', () => {
    const { runs } = story().calls(ONE).fails(ONE).runs(ONE, { site: 'readCache' }).trace();
    expect(runs.map(({ isFallback, attempt }) => [isFallback, attempt])).toEqual([
      [false, 1],
      [true, 1],
    ]);
  });
});

describe('an outcome', () => {
  const learned = { paths: ['resolved', 'text'], usual: { resolved: true }, successFields: ['resolved'] };
  const read = (told, returned, outcome = learned) => {
    const { ending } = told
      .returns(returned)
      .trace(contractWith({ profile: { outcome: { ...contractWith().profile.outcome, ...outcome } } }));
    return [ending.outcome?.status, ending.certainty];
  };
  const record = (resolved, text) => ({ form: 'record', text, fields: { resolved, text } });

  test('is declared where the loop names its status', () => {
    expect(story().answers().ends().trace().ending).toMatchObject({
      outcome: { status: 'answered' },
      certainty: 'declared',
    });
  });

  test('is shown by the field that the probe saw mean success', () => {
    expect(read(story().uses(ONE), record(true, 'Done.'))).toEqual(['answered', 'shown']);
    expect(read(story().uses(ONE), record(false, 'Sorry.'))).toEqual(['fallback', 'shown']);
    expect(read(story().answers(), record(false, ANSWER))).toEqual(['gave-up', 'shown']);
  });

  test('is unknown where the probe could not read it', () => {
    expect(read(story().answers(), { form: 'record', fields: { id: 7 } }, { unreadable: true })[1]).toBe('unknown');
  });

  test('is absent where the caller gets only blank text and the model gave no answer', () => {
    expect(read(story().uses(ONE), { form: 'text', text: '' }, {})).toEqual([undefined, 'shown']);
  });

  test("from an emitter is its last event's", () => {
    const provisional = {
      type: 'settled',
      provisional: true,
      returned: { form: 'record', preview: '', declared: { status: 'gave-up' } },
    };
    expect(story().add(provisional).trace().ending.outcome.status).toBe('gave-up');
    expect(story().add(provisional).answers().ends().trace().ending.outcome.status).toBe('answered');
  });
});

test.for([
  ['tool', story().calls(ONE).fails(ONE), { injectedIn: 2 }],
  ['provider', story().requestFails(SERVER_ERROR), {}],
  ['loop', story().requestFails(SERVER_ERROR), { isSlip: true }],
  ['loop', story().answers(), {}],
])("an escaped error is the %s's", ([source, told, facts]) => {
  const escape = { type: 'escape', id: 9, route: 'rejection', name: 'Error', message: 'No.', ...facts };
  expect(told.add(escape).trace().escapes[0].source).toBe(source);
});

test('conversations that overlap in one history are labelled apart', () => {
  const first = story().uses(ONE).answers().ends().history;
  const second = story()
    .answers()
    .ends()
    .history.map((entry) => ({ ...entry, conversation: 1 }));
  const mixed = first.flatMap((entry, index) => [entry, ...second.slice(index, index + 1)]);
  expect(foldHistory(mixed, contractWith()).map(({ steps }) => steps)).toEqual([2, 1]);
});
