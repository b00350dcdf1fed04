// A proxy gives every tool a cached access token, and renews it once when the tool answers 401.
import { randomUUID } from 'node:crypto';
import * as gemini from './support/gemini.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, sleep, tools, withTimeout } from './support/tools.mjs';

let session = { expiresAt: 0 };

function getToken() {
  // The promise is what is cached, so that parallel calls share one sign-in.
  if (Date.now() >= session.expiresAt) {
    session = { token: sleep(150).then(() => randomUUID()), expiresAt: Date.now() + 90 * 60_000 };
  }
  return session.token;
}

const signedIn = (tools) =>
  new Proxy(tools, {
    get: (target, name) => async (args) => {
      const send = async () => {
        const token = await getToken();
        return withTimeout(() => target[name]({ ...args, token }));
      };
      try {
        return await send();
      } catch (error) {
        if (error?.status !== 401) throw error;
        session.expiresAt = 0;
        return send();
      }
    },
  });

function run({ prompt, tools }) {
  const api = signedIn({ ...tools });
  const answer = (call) => settle(call, () => api[call.name](call.args));
  return runLoop(gemini, prompt, (calls) => Promise.all(calls.map(answer)));
}

export default { tools, limits, run };
