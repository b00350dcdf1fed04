// A command-line agent that runs calls in order, skips those after a failure, and ends with an exit code.
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { failure, runCall, tools } from './support/tools.mjs';

async function runInOrder(tools, calls, log) {
  const results = [];
  for (const call of calls) {
    const blocker = results.find((result) => result.failed);
    log.push(`${blocker ? 'skip' : 'run'} ${call.name}`);
    results.push(
      blocker ? failure(call, `Not run, because ${blocker.call.name} failed first.`) : await runCall(tools, call),
    );
  }
  return results;
}

async function main({ prompt, tools }) {
  const log = [];
  const { status, text } = await runLoop(anthropic, prompt, (calls) => runInOrder(tools, calls, log));
  if (status === 'answered') return { exitCode: 0, stdout: `${text}\n`, stderr: log.join('\n') };
  return { exitCode: 1, stdout: '', stderr: [...log, text].join('\n') };
}

export default {
  tools,
  limits,
  run: main,
  outcome: ({ exitCode, stdout, stderr }) => ({
    status: exitCode === 0 ? 'answered' : 'gave-up',
    text: stdout || stderr,
  }),
};
