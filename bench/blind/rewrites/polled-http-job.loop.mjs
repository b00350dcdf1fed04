// Each tool starts a job over HTTP, then polls one address until the job is ready.
import { http, HttpResponse } from 'msw';
import * as gemini from './support/gemini.mjs';
import { runLoop } from './support/loop.mjs';
import { settle, sleep } from './support/tools.mjs';

const BASE = 'https://api.library.example';

async function getJson(path, options) {
  const response = await fetch(BASE + path, { ...options, signal: AbortSignal.timeout(30_000) });
  const body = await response.text();
  if (!response.ok) throw new Error(`The library system answered ${response.status}: ${body}`);
  return JSON.parse(body);
}

async function runJob({ name, args }) {
  const { jobId } = await getJson(`/start/${name}`, { method: 'POST', body: JSON.stringify(args) });
  for (let poll = 0; poll < 10; poll++) {
    await sleep(1500);
    const job = await getJson(`/jobs/${jobId}`);
    if (job.ready) return job;
  }
  throw new Error('The job is still not ready.');
}

// The pretend server has a job ready at the third time of asking.
const polls = [];
const handlers = [
  http.post(`${BASE}/start/:name`, () => HttpResponse.json({ jobId: polls.push(0) - 1 }, { status: 202 })),
  http.get(`${BASE}/jobs/:jobId`, ({ params }) =>
    HttpResponse.json(++polls[params.jobId] < 3 ? { ready: false } : { ready: true, titles: ['Middlemarch'] }),
  ),
];

export default {
  handlers,
  reset: () => polls.splice(0),
  limits: { steps: 5, toolAttempts: 1, modelAttempts: 3 },
  run: ({ prompt }) =>
    runLoop(gemini, prompt, (calls) => Promise.all(calls.map((call) => settle(call, () => runJob(call))))),
};
