// Each call goes through a stack of middleware that shares one context object.
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { explain, findProblem, render, tools, withRetries, withTimeout } from './support/tools.mjs';

const stack = [
  async function addTiming(context, next) {
    const started = performance.now();
    await next();
    context.text += `\n(took ${Math.round(performance.now() - started)} ms)`;
  },
  async function hideEmails(context, next) {
    await next();
    context.text = context.text.replace(/[\w.]{1,64}@[\w.]{1,255}/g, '(hidden address)');
  },
  async function catchErrors(context, next) {
    try {
      context.text = render(await next());
    } catch (error) {
      context.text = `Error: ${explain(error)}`;
    }
  },
  function validate({ call }, next) {
    const problem = findProblem(call);
    if (problem) throw new TypeError(problem);
    return next();
  },
  (_context, next) => withRetries(next, 2),
  (_context, next) => withTimeout(next, 30_000),
  ({ tools, call }) => tools[call.name](call.args),
];

async function handle(context) {
  const dispatch = async (index) => stack[index](context, () => dispatch(index + 1));
  await dispatch(0);
  return context;
}

export default {
  tools,
  limits,
  run: ({ prompt, tools }) =>
    runLoop(chat, prompt, (calls) => Promise.all(calls.map((call) => handle({ tools, call })))),
};
