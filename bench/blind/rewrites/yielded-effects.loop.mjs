// The logic is a plain generator that yields what it wants done, and a small interpreter does it.
import { ask, begin, exchange } from './support/gemini.mjs';
import { failure, findProblem, isTransient, sleep, success, tools, withTimeout } from './support/tools.mjs';

function* answerCall(call) {
  const problem = findProblem(call);
  if (problem) return failure(call, problem);
  for (const waitMs of [300, 3000, null]) {
    try {
      return success(call, yield ['tool', call]);
    } catch (error) {
      if (waitMs === null || !isTransient(error)) return failure(call, error);
      yield ['wait', waitMs];
    }
  }
}

function* agent(prompt) {
  const history = begin(prompt);
  for (let step = 0; step < 5; step++) {
    const reply = yield ['model', history];
    if (reply.answer) return { kind: 'Answer', text: reply.answer };
    if (reply.problem) return { kind: 'ModelTrouble', text: reply.problem };
    const results = [];
    for (const call of reply.calls) results.push(yield* answerCall(call));
    history.push(...exchange(reply, results));
  }
  return { kind: 'OutOfSteps', text: 'That took too many steps.' };
}

async function run({ prompt, tools }) {
  const effects = { model: ask, wait: sleep, tool: ({ name, args }) => withTimeout(() => tools[name](args)) };
  const program = agent(prompt);
  let next = program.next();
  while (!next.done) {
    const [effect, input] = next.value;
    next = await effects[effect](input).then(
      (value) => program.next(value),
      (error) => program.throw(error),
    );
  }
  return next.value;
}

export default { tools, limits: { steps: 5, toolAttempts: 3, modelAttempts: 3 }, run };
