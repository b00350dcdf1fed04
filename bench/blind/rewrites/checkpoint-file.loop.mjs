// Nothing is kept in memory: each step loads a checkpoint file, does one thing, and saves it again.
import { mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ask, begin, exchange } from './support/gemini.mjs';
import { runCalls, tools } from './support/tools.mjs';

async function save(file, checkpoint) {
  // The rename means that a crash cannot leave half a checkpoint.
  await writeFile(`${file}.new`, JSON.stringify(checkpoint));
  await rename(`${file}.new`, file);
}

async function resume(file, tools) {
  const { history, steps, pending } = JSON.parse(await readFile(file, 'utf8'));
  if (steps === 4) return { finished: false, text: 'That took too many steps.' };
  if (pending) {
    const results = await runCalls(tools, pending.calls);
    return save(file, { steps, history: [...history, ...exchange(pending, results)] });
  }
  const reply = await ask(history);
  if (!reply.calls) return { finished: Boolean(reply.answer), text: reply.answer ?? reply.problem };
  return save(file, { history, steps: steps + 1, pending: reply });
}

async function run({ prompt, tools }) {
  const folder = await mkdtemp(join(tmpdir(), 'help-desk-'));
  const file = join(folder, 'checkpoint.json');
  try {
    await save(file, { history: begin(prompt), steps: 0 });
    let ending;
    while (!ending) ending = await resume(file, tools);
    return ending;
  } finally {
    await rm(folder, { recursive: true });
  }
}

export default { tools, limits: { steps: 4, toolAttempts: 2, modelAttempts: 3 }, run };
