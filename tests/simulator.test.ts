import { expect, test } from 'vitest';
import { Memory } from '../harness/simulator/memory.js';
import { Simulator } from '../harness/simulator/simulator.js';
import { contractWith } from './support/story.js';

/** A host with no loop, clock or network. Every message goes through JSON, as it would over a pipe. */
function hostFor(run) {
  const simulator = new Simulator({
    run,
    contract: contractWith(),
    memory: new Memory(),
    loopFile: { answer() {}, args() {} },
  });
  const viaJson = (value) => JSON.parse(JSON.stringify(value));
  const tell = (event, atMs = 0) => viaJson(simulator.handle(viaJson({ conversation: 0, atMs, event })));
  const tools = [
    {
      type: 'function',
      function: { name: 'search', parameters: { type: 'object', properties: { query: { type: 'string' } } } },
    },
  ];
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }], tools });
  const ask = (id) => tell({ type: 'request', id, address: { host: 'api.test', path: '/v1/chat/completions' }, body });
  tell({ type: 'start', message: { is: 'first' } });
  return { simulator, tell, ask };
}

test('a request meets its faults in turn, and then gets its reply', () => {
  const { tell, ask } = hostFor({ turns: [{ faults: [{ kind: 'model.rate-limit', retryAfterMs: 7000 }] }] });
  expect(ask(1).answer).toEqual({ do: 'wait', ms: 200 });
  expect(tell({ type: 'ready', id: 1 }, 200).answer).toMatchObject({
    do: 'respond',
    status: 429,
    headers: { 'retry-after': '7' },
  });
  ask(2);
  expect(tell({ type: 'ready', id: 2 }, 1200).answer).toMatchObject({
    status: 200,
    body: expect.stringContaining('Here is answer'),
  });
});

test("a tool's fault goes to the run that has its call's token", () => {
  const { tell, ask } = hostFor({ turns: [{ calls: [{ tool: 0 }, { tool: 0, faults: [{ kind: 'tool.hang' }] }] }] });
  ask(1);
  const calls = JSON.parse(tell({ type: 'ready', id: 1 }).answer.body).choices[0].message.tool_calls.toReversed();
  const endings = calls.map(({ function: made }, index) => {
    const entered = { type: 'site', id: 2 + index, site: 'search', siteKind: 'declared', args: [made.arguments] };
    return tell({ type: 'site', entered, traits: [] }).answer.play.ending.type;
  });
  expect(endings).toEqual(['hang', 'return']);
});

test('a fault that the request cannot get is in the history', () => {
  const { simulator, ask } = hostFor({ turns: [{ faults: [{ kind: 'stream.reset' }] }] });
  ask(1);
  expect(simulator.traces()[0].undeliverable).toEqual([
    expect.stringMatching(/^stream.reset cannot happen to this unstreamed/),
  ]);
});

test('a loop with no timer left is hung, and is abandoned', () => {
  const { simulator, tell } = hostFor({ turns: [] });
  expect(tell({ type: 'idle', nextTimerMs: 500 })).toEqual({ answer: { do: 'fire' }, also: [] });
  expect(tell({ type: 'idle' })).toEqual({ answer: { do: 'finish' }, also: [{ do: 'abandon' }] });
  expect(simulator.traces()[0].ending.kind).toBe('hung');
});
