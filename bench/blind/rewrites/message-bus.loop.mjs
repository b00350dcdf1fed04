// The loop and the tools talk over a bus, and replies are matched to requests by a counter.
import { EventEmitter, once } from 'node:events';
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, tools, withRetries } from './support/tools.mjs';

let sequence = 0;

function serve(bus, tools) {
  const inbox = [];
  const deliver = async ({ replyTo, name, args }) => {
    try {
      bus.emit(replyTo, { value: await tools[name](args) });
    } catch (error) {
      bus.emit(replyTo, { failed: true, error });
    }
  };
  bus.on('request', (message) => {
    if (inbox.push(message) === 1) setImmediate(() => inbox.splice(0).forEach(deliver));
  });
}

async function send(bus, { name, args }) {
  const replyTo = `reply:${++sequence}`;
  const timer = setTimeout(() => bus.emit(replyTo, { failed: true, error: new Error('No reply came.') }), 45_000);
  const replied = once(bus, replyTo);
  bus.emit('request', { replyTo, name, args });
  const [{ failed, error, value }] = await replied;
  clearTimeout(timer);
  if (failed) throw error;
  return value;
}

function run({ prompt, tools }) {
  const bus = new EventEmitter().setMaxListeners(0);
  serve(bus, tools);
  const answer = (call) => settle(call, () => withRetries(() => send(bus, call)));
  return runLoop(anthropic, prompt, (calls) => Promise.all(calls.map(answer)));
}

export default { tools, limits, run };
