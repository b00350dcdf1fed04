// No async functions: a chain of promises that ends in an `[error, answer]` pair.
import { ask, begin, exchange } from './support/gemini.mjs';
import { runCall, tools } from './support/tools.mjs';

const inSequence = (items, action) =>
  items.reduce(
    (chain, item) => chain.then((done) => action(item).then((result) => [...done, result])),
    Promise.resolve([]),
  );

const advance = (tools) => (state) =>
  state.answer
    ? state
    : ask(state.history).then((reply) => {
        if (reply.problem) throw new Error(reply.problem);
        if (reply.answer) return reply;
        return inSequence(reply.calls, (call) => runCall(tools, call)).then((results) => ({
          history: state.history.concat(exchange(reply, results)),
        }));
      });

const run = ({ prompt, tools }) =>
  Array.from({ length: 6 }, () => advance(tools))
    .reduce((chain, step) => chain.then(step), Promise.resolve({ history: begin(prompt) }))
    .then(({ answer }) => answer ?? Promise.reject(new Error('That took too many steps.')))
    .then((answer) => [null, answer])
    .catch((error) => [error, null]);

export default {
  tools,
  limits: { steps: 6, toolAttempts: 2, modelAttempts: 3 },
  run,
  outcome: ([error, answer]) =>
    error ? { status: 'gave-up', text: error.message } : { status: 'answered', text: answer },
};
