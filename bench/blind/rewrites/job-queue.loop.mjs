// The question becomes a job for a worker at module level, and the caller polls for its state.
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { runCalls, sleep, tools } from './support/tools.mjs';

const jobs = new Map();
let lastId = 0;
let working = false;

async function work() {
  if (working) return;
  working = true;
  for (const job of jobs.values()) {
    if (job.state !== 'queued') continue;
    job.state = 'running';
    const { status, text } = await runLoop(anthropic, job.prompt, (calls) => runCalls(job.tools, calls));
    Object.assign(job, { state: status === 'answered' ? 'succeeded' : 'failed', text });
  }
  working = false;
}

function submit(prompt, tools) {
  jobs.set(++lastId, { state: 'queued', prompt, tools });
  setTimeout(work, 0);
  return lastId;
}

async function run({ prompt, tools }) {
  const jobId = submit(prompt, tools);
  while (['queued', 'running'].includes(jobs.get(jobId).state)) await sleep(500);
  const { state, text } = jobs.get(jobId);
  jobs.delete(jobId);
  return { jobId, state, text };
}

export default { tools, limits, run };
