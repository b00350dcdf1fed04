// A state machine: a table of states, each of which returns the next.
import { ask, begin, exchange } from './support/chat.mjs';
import { runCall, tools } from './support/tools.mjs';

const states = {
  async thinking(context) {
    if (context.steps === 7) return { ...context, state: 'failed', text: 'I ran out of steps.' };
    const reply = await ask(context.history);
    if (reply.problem) return { ...context, state: 'failed', text: reply.problem };
    if (reply.answer) return { ...context, state: 'complete', text: reply.answer };
    return { ...context, state: 'acting', steps: context.steps + 1, reply, results: [] };
  },
  async acting(context, tools) {
    const call = context.reply.calls[context.results.length];
    if (!call) return { ...context, state: 'observing' };
    return { ...context, results: [...context.results, await runCall(tools, call)] };
  },
  observing: ({ history, reply, results, steps }) => ({
    state: 'thinking',
    steps,
    history: [...history, ...exchange(reply, results)],
  }),
};

export default {
  tools,
  limits: { steps: 7, toolAttempts: 2, modelAttempts: 3 },
  async run({ prompt, tools }) {
    let context = { state: 'thinking', steps: 0, history: begin(prompt) };
    while (context.state in states) context = await states[context.state](context, tools);
    return { state: context.state, text: context.text, steps: context.steps };
  },
};
