// Raw errors may hold secrets, so the model gets fixed advice and a reference to the log instead.
import { randomBytes } from 'node:crypto';
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { callTool, settle, tools } from './support/tools.mjs';

const ADVICE = {
  400: 'The library system did not accept that. Check the arguments.',
  401: 'We are signed out of the library system. Tell the member to ask at the desk.',
  403: 'That record is private.',
  404: 'There is no such record.',
  429: 'The library system is busy. Tell the member to try again soon.',
};

function advise(error) {
  const reference = randomBytes(4).toString('hex');
  console.error(`[${reference}]`, error);
  return `${ADVICE[error?.status] ?? 'The library system is having trouble.'} (reference ${reference})`;
}

const answer = (tools, call) => settle(call, () => callTool(tools, call).catch(advise));

async function run({ prompt, tools }) {
  const { status, text } = await runLoop(chat, prompt, (calls) =>
    Promise.all(calls.map((call) => answer(tools, call))),
  );
  return status === 'answered' ? { code: 0, message: 'OK', data: { text } } : { code: 5001, message: text, data: null };
}

export default {
  tools,
  limits,
  run,
  outcome: ({ code, message, data }) =>
    code === 0 ? { status: 'answered', text: data.text } : { status: 'gave-up', text: message },
};
