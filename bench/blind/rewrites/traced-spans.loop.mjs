// Everything runs inside a tracing span, and the spans are logged in a batch some time after the answer.
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import * as gemini from './support/gemini.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { runCall, tools } from './support/tools.mjs';

const current = new AsyncLocalStorage();
const finished = [];
let flushTimer;

function flush() {
  flushTimer = undefined;
  console.info(JSON.stringify(finished.splice(0)));
}

async function inSpan(name, action) {
  const span = { name, id: randomBytes(8).toString('hex'), parent: current.getStore()?.id, start: Date.now() };
  try {
    return await current.run(span, action, span);
  } finally {
    finished.push({ ...span, end: Date.now() });
    flushTimer ??= setTimeout(flush, 5000);
  }
}

const wire = { ...gemini, ask: (contents) => inSpan('model', () => gemini.ask(contents)) };

const answer = (tools, call) =>
  inSpan(call.name, async (span) => {
    const result = await runCall(tools, call);
    const meta = { span: span.id, at: new Date().toISOString() };
    return { ...result, text: { data: result.text, error: result.failed ? 'TOOL_FAILED' : null, meta } };
  });

const run = ({ prompt, tools }) =>
  inSpan('question', async (span) => ({
    ...(await runLoop(wire, prompt, (calls) => Promise.all(calls.map((call) => answer(tools, call))))),
    traceId: span.id,
  }));

export default { tools, limits, run };
