// A travel helper on Gemini's generateContent: small recursive functions that return a plain string.
import { inspect } from 'node:util';
import { GoogleGenAI } from '@google/genai';
import { z } from 'zod';

const STEP_LIMIT = 4;
const MODEL_TRIES = 2;
const TOOL_TRIES = 3;
const TOOL_PATIENCE_MS = 60_000;
const SORRY = 'Sorry, I could not work that out. Please try again later.';

const schemas = {
  get_forecast: z.object({ city: z.string(), days: z.int().min(1).max(7) }).describe('Gets the weather forecast.'),
  find_trains: z.object({ from: z.string(), to: z.string() }).describe('Finds trains between two cities.'),
};

const functionDeclarations = Object.entries(schemas).map(([name, schema]) => {
  const { $schema, description, ...parametersJsonSchema } = z.toJSONSchema(schema);
  return { name, description, parametersJsonSchema };
});

const ai = new GoogleGenAI({ apiKey: process.env.GEMINI_API_KEY });

const config = {
  systemInstruction: 'You help people plan short trips.',
  tools: [{ functionDeclarations }],
  // Left to itself, the SDK follows continuations without end and waits for a reply for ever.
  automaticContinuation: false,
  httpOptions: { timeout: 90_000 },
};

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const isPermanent = (error) => [400, 401, 403, 404].includes(error?.status);

const retrying = async (action, triesLeft) => {
  try {
    return await action();
  } catch (error) {
    if (triesLeft <= 1 || isPermanent(error)) throw error;
    await pause(1500);
    return retrying(action, triesLeft - 1);
  }
};

const patiently = async (action) => {
  const { signal, stop } = countdown(TOOL_PATIENCE_MS);
  const expiry = new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  try {
    return await Promise.race([action(signal), expiry]);
  } finally {
    stop();
  }
};

const countdown = (ms) => {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new Error('The service did not answer in time.')), ms);
  return { signal: controller.signal, stop: () => clearTimeout(timer) };
};

// What JSON cannot hold would make the next request fail, so it goes as text.
const toPlain = (value) => {
  try {
    return JSON.parse(JSON.stringify(value ?? 'Nothing was found.'));
  } catch {
    return inspect(value, { depth: null });
  }
};

const perform = async (call, tools) => {
  if (!Object.hasOwn(schemas, call.name)) return { error: `${call.name} is not one of your tools.` };
  const checked = schemas[call.name].safeParse(call.args);
  if (!checked.success) return { error: z.prettifyError(checked.error) };

  const once = () => patiently((signal) => tools[call.name](checked.data, { signal }));
  return retrying(once, TOOL_TRIES).then(
    (value) => ({ output: toPlain(value) }),
    (error) => ({ error: error?.message || String(error || 'The service failed.') }),
  );
};

const respondTo = async (call, tools) => ({
  functionResponse: { id: call.id, name: call.name, response: await perform(call, tools) },
});

const converse = async (contents, tools, step = 1) => {
  const generate = () => ai.models.generateContent({ model: 'gemini-3-flash-preview', contents, config });
  const response = await retrying(generate, MODEL_TRIES).catch(() => undefined);
  if (!response) return SORRY;

  const candidate = response.candidates?.[0];
  if (candidate?.finishReason !== 'STOP') return SORRY;

  const parts = (candidate.content?.parts ?? []).filter((part) => part.text !== '' || part.thoughtSignature);
  const calls = parts.flatMap((part) => part.functionCall ?? []);
  const spoken = parts.filter((part) => part.text && !part.thought).map((part) => part.text);
  const text = spoken.join('').trim();
  if (calls.length === 0) return text || SORRY;
  if (step >= STEP_LIMIT) return SORRY;

  const responses = await Promise.all(calls.map((call) => respondTo(call, tools)));
  const exchange = [
    { role: 'model', parts },
    { role: 'user', parts: responses },
  ];
  return converse([...contents, ...exchange], tools, step + 1);
};

export default {
  tools: {
    get_forecast: async ({ city }) => ({ city, sky: 'clear', celsius: 19 }),
    find_trains: async () => [{ leaves: '08:12', arrives: '10:47' }],
  },
  limits: { steps: 4, toolAttempts: 3, modelAttempts: 2 },
  conversation: true,
  run: ({ prompt, tools }) => converse([{ role: 'user', parts: [{ text: prompt }] }], tools),
};
