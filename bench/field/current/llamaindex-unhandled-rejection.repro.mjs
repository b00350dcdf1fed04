import { conclude, sendJson, serve } from './loopback.mjs';

const error = { type: 'invalid_request_error', code: 'invalid_api_key', message: 'Incorrect API key provided.' };
const { url } = await serve((_body, response) => sendJson(response, { error }, 401));
process.env.BASE_URL = url;
process.env.OPENAI_API_KEY = 'test';
const { default: loop } = await import('./llamaindex-unhandled-rejection.loop.mjs');

let unhandled;
const rejected = new Promise((resolve) => process.on('unhandledRejection', (reason) => resolve((unhandled = reason))));
let outcome;
const run = loop.run({ prompt: 'Where is P1?', tools: loop.tools }).then((result) => (outcome = result));
await Promise.race([run, rejected]);
await new Promise((resolve) => setTimeout(resolve, 2000));

console.log({ unhandled: String(unhandled), outcome });
conclude(
  unhandled?.status === 401 && !outcome,
  "The provider's 401 became an unhandled rejection, and the awaited run never settled.",
);
