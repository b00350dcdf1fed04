// Gemini's generateContent. A reply is read as `{ calls }`, `{ answer }` or `{ problem }`.
import { GoogleGenAI } from '@google/genai';
import { specs, withRetries } from './tools.mjs';

/** This SDK makes one attempt unless it is told otherwise. */
export const client = new GoogleGenAI({ apiKey: process.env.GEMINI_API_KEY });

const functionDeclarations = specs.map(({ parameters, ...rest }) => ({ ...rest, parametersJsonSchema: parameters }));

export const request = {
  model: 'gemini-2.5-flash',
  // Left to itself, the SDK follows continuations without end and waits for a reply for ever.
  config: { tools: [{ functionDeclarations }], automaticContinuation: false, httpOptions: { timeout: 120_000 } },
};

export const begin = (prompt) => [{ role: 'user', parts: [{ text: prompt }] }];

export function read(response) {
  const candidate = response.candidates?.[0];
  if (candidate?.finishReason !== 'STOP') return { problem: 'The reply was cut short.' };
  const parts = (candidate.content?.parts ?? []).filter((part) => part.text !== '' || part.thoughtSignature);
  const calls = parts.flatMap((part) => part.functionCall ?? []);
  if (calls.length > 0) return { turn: { role: 'model', parts }, calls };
  const answer = parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
  return answer.trim() ? { answer } : { problem: 'The model gave no answer.' };
}

export const generate = (contents) => client.models.generateContent({ ...request, contents });

/** Makes at most three attempts. */
export async function ask(contents) {
  try {
    return read(await withRetries(() => generate(contents), 3));
  } catch {
    return { problem: 'The model could not be reached.' };
  }
}

export const toPart = ({ call, text, failed }) => ({
  functionResponse: { id: call.id, name: call.name, response: failed ? { error: text } : { output: text } },
});

/** The turns that a reply with calls, and its results, add to the history. */
export const exchange = (reply, results) => [reply.turn, { role: 'user', parts: results.map(toPart) }];
