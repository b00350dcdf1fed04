// A read that is slow gets a second copy beside it, and the first to succeed wins.
import { setTimeout as delay } from 'node:timers/promises';
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, tools, withTimeout } from './support/tools.mjs';

async function hedge(read) {
  const decided = new AbortController();
  const first = withTimeout(read).finally(() => decided.abort());
  const second = delay(20_000, undefined, { signal: decided.signal }).then(() => withTimeout(read));
  try {
    return await Promise.any([first, second]);
  } catch ({ errors }) {
    throw errors[0];
  }
}

const answer = (tools, call) => settle(call, () => hedge(() => tools[call.name](call.args)));

export default {
  tools,
  limits,
  run: ({ prompt, tools }) => runLoop(chat, prompt, (calls) => Promise.all(calls.map((call) => answer(tools, call)))),
};
