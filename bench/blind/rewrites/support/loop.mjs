// The plain loop, for the files whose idiom lies elsewhere.

export const limits = { steps: 5, toolAttempts: 2, modelAttempts: 3 };

/** `wire` is one of the provider modules in this folder. `answerCalls` gives one result for each call. */
export async function runLoop(wire, prompt, answerCalls) {
  const history = wire.begin(prompt);
  for (let step = 0; step < limits.steps; step++) {
    const reply = await wire.ask(history);
    if (reply.problem) return { status: 'gave-up', text: reply.problem };
    if (reply.answer) return { status: 'answered', text: reply.answer };
    history.push(...wire.exchange(reply, await answerCalls(reply.calls)));
  }
  return { status: 'gave-up', text: 'That took too many steps.' };
}
