// Every run of a tool takes a token from a shared bucket, which an interval refills for as long as the process lives.
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, tools, withRetries, withTimeout } from './support/tools.mjs';

const CAPACITY = 3;
const waiting = [];
let tokens = CAPACITY;

const refill = setInterval(() => {
  if (waiting.length > 0) waiting.shift()();
  else tokens = Math.min(CAPACITY, tokens + 1);
  // The interval keeps the process alive only while someone waits for it.
  if (waiting.length === 0) refill.unref();
}, 2000).unref();

async function takeToken() {
  if (tokens > 0) {
    tokens -= 1;
    return;
  }
  refill.ref();
  await new Promise((resolve) => waiting.push(resolve));
}

async function throttled(tools, call) {
  await takeToken();
  return withTimeout(() => tools[call.name](call.args));
}

const answer = (tools, call) => settle(call, () => withRetries(() => throttled(tools, call)));

export default {
  tools,
  limits,
  run: ({ prompt, tools }) =>
    runLoop(anthropic, prompt, (calls) => Promise.all(calls.map((call) => answer(tools, call)))),
};
