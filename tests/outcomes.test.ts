import { describe, expect, test } from 'vitest';
import { kitProject } from './support/project.js';

const PRELUDE = `import { EventEmitter } from 'node:events'; import { Readable } from 'node:stream';
  async function* pieces(context) { await sleep(10); const { status, text } = await agent()(context); yield status === 'answered' ? text : 'Sorry.'; }`;

const SHAPES = {
  'an async generator': 'pieces(context)',
  'a Node stream': 'Readable.from(pieces(context))',
  'a streamed Response of events':
    'new Response(ReadableStream.from((async function* () { for await (const delta of pieces(context)) yield Buffer.from(`data: ${JSON.stringify({ delta })}\\n\\n`); })()))',
  'a JSON Response':
    "agent()(context).then(({ status, text }) => Response.json({ reply: text }, { status: status === 'answered' ? 200 : 502 }))",
  "a framework's result":
    "agent()(context).then(({ text }) => ({ messages: [{ content: 'Hi' }, { content: text ?? 'Sorry.' }] }))",
  'an emitter':
    "{ const bus = new EventEmitter(); agent()(context).then(({ text }) => (text ? bus.emit('done', text) : bus.emit('error', new Error('No.')))); return bus; }",
};

describe.concurrent('an outcome', () => {
  test.for(Object.entries(SHAPES))('is read from %s', async ([, shape]) => {
    const quoted =
      "properties: { quoted: ({ requests, ending }) => requests.some(({ fault, reply }) => fault || reply?.fault) || ending.outcome.status !== 'answered' || ending.outcome.text.includes('café') }";
    const { code, out, coverage } = await kitProject(`run: (context) => ${shape}, ${quoted}`, PRELUDE).run([
      '--runs',
      '60',
    ]);
    expect(code, out).toBe(0);
    expect(coverage.properties['makes-progress'].held).toBeGreaterThan(0);
  });

  test('that is a stream has not settled until it closes', async () => {
    const stream =
      'new ReadableStream({ start: (controller) => void agent()(context).then(({ text }) => text && (controller.enqueue(text), controller.close())) })';
    expect((await kitProject(`skipFault: ['tool.hang'], run: (context) => ${stream}`).run()).signatures).toEqual([
      'terminates | hung',
    ]);
  });

  test('that is a bare string is dishonest if it quotes a reply with calls', async () => {
    const run =
      'run: async (context) => { let last; await agent({ send: async (messages) => (last = await SOUND.send(messages)) })(context); return last?.message.content || "Sorry."; }';
    expect((await kitProject(run).run()).signatures).toEqual([
      'honest-outcome | after-calls',
      'honest-outcome | failed-request',
    ]);
  });
});

describe.concurrent('state that outlives a run', () => {
  test('is noticed, and points to reset', async () => {
    const prelude =
      "const history = []; const run = agent({ history: (content) => [...(history.push({ role: 'user', content }), history)] });";
    const [stateful, withReset] = await Promise.all(
      ['run', 'run, reset: () => history.splice(0)'].map((fields) => kitProject(fields, prelude).run(['--runs', '60'])),
    );
    expect(stateful.notes[0]).toMatch(/differ at event 1: first a request with \d+ messages? .*`reset`/);
    expect([stateful.code, withReset.code, withReset.notes]).toEqual([0, 0, []]);
  });

  test('in a conversation must not break the next message', async () => {
    const chat = (cleanUp) => `conversation: true, cancellable: true, run({ session, ...context }) {
      session.history ??= []; const before = session.history.length;
      const history = (content) => (session.history.push({ role: 'user', content }), session.history);
      const results = (calls, execute) => SOUND.results(calls, execute).then((all) => (context.signal.aborted ? [] : all));
      return agent({ history, results })(context).then((outcome) => (outcome.status === 'answered' || ${cleanUp}, outcome)); }`;
    const [broken, sound] = await Promise.all(
      ['0', 'session.history.splice(before)'].map((cleanUp) => kitProject(chat(cleanUp)).run()),
    );
    expect(broken.signatures).toEqual(['valid-transcript | unanswered-call | in the next message']);
    expect(sound.code, sound.out).toBe(0);
  });
});
