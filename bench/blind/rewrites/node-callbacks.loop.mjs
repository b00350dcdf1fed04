// Error-first callbacks throughout, with a counter to join parallel calls.
import { callbackify } from 'node:util';
import * as chat from './support/chat.mjs';
import { failure, findProblem, isTransient, success, tools } from './support/tools.mjs';

const ask = callbackify(chat.ask);

function attempt(tool, args, retries, callback) {
  let over = false;
  const timer = setTimeout(finish, 40_000, new Error('The tool took too long.'));
  callbackify(async () => tool(args))(finish);

  function finish(error, value) {
    if (over) return;
    over = true;
    clearTimeout(timer);
    if (isTransient(error) && retries > 0) setTimeout(attempt, 800, tool, args, retries - 1, callback);
    else callback(error, value);
  }
}

function runAll(tools, calls, callback) {
  const results = [];
  let pending = calls.length;
  calls.forEach((call, index) => {
    const done = (error, value) => {
      results[index] = error ? failure(call, error) : success(call, value);
      if (--pending === 0) callback(null, results);
    };
    const problem = findProblem(call);
    if (problem) process.nextTick(done, problem);
    else attempt(tools[call.name], call.args, 2, done);
  });
}

function agent(history, tools, stepsLeft, callback) {
  if (stepsLeft === 0) return callback(new Error('That took too many steps.'));
  ask(history, (error, reply) => {
    if (error || reply.problem) return callback(error ?? new Error(reply.problem));
    if (reply.answer) return callback(null, reply.answer);
    runAll(tools, reply.calls, (_error, results) => {
      setImmediate(agent, history.concat(chat.exchange(reply, results)), tools, stepsLeft - 1, callback);
    });
  });
}

export default {
  tools,
  limits: { steps: 5, toolAttempts: 3, modelAttempts: 3 },
  run: ({ prompt, tools }) =>
    new Promise((resolve) => agent(chat.begin(prompt), tools, 5, (error, text) => resolve({ error, text }))),
};
