// The tools are HTTP calls, and an axios interceptor does the retrying.
import axios from 'axios';
import { http, HttpResponse } from 'msw';
import * as anthropic from './support/anthropic.mjs';
import { runLoop } from './support/loop.mjs';
import { settle, sleep } from './support/tools.mjs';

const api = axios.create({ baseURL: 'https://api.library.example', timeout: 30_000, proxy: false });

api.interceptors.response.use(undefined, async (error) => {
  const { config, response } = error;
  const retries = config?.retries ?? 0;
  if (!config || retries === 2 || (response && response.status !== 429 && response.status < 500)) throw error;
  const askedMs = Number(response?.headers['retry-after']) * 1000;
  await sleep(Math.min(askedMs || 500 * 2 ** retries, 60_000));
  return api.request({ ...config, retries: retries + 1 });
});

const routes = {
  search_books: ({ query }) => api.post('/search', { query }),
  get_loans: ({ memberId }) => api.post('/loans/list', { memberId }),
};

async function send({ name, args }) {
  const { data } = await routes[name](args);
  if (typeof data !== 'object') throw new Error('The library system did not send JSON.');
  return data;
}

export default {
  handlers: [
    http.post('https://api.library.example/search', () => HttpResponse.json({ books: ['Middlemarch'] })),
    http.post('https://api.library.example/loans/list', () => HttpResponse.json({ loans: ['Emma'] })),
  ],
  limits: { steps: 5, toolAttempts: 3, modelAttempts: 3 },
  run: ({ prompt }) =>
    runLoop(anthropic, prompt, (calls) => Promise.all(calls.map((call) => settle(call, () => send(call))))),
};
