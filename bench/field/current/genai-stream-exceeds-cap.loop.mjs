import { GoogleGenAI } from '@google/genai';

const MAX_STEPS = 6;
const SYSTEM = 'You help the customers of a parcel service.';
const baseUrl = process.env.BASE_URL || undefined;

const oneString = (name) => ({ type: 'object', properties: { [name]: { type: 'string' } }, required: [name] });
const functionDeclarations = [
  { name: 'find_parcel', description: 'Where a parcel is', parametersJsonSchema: oneString('code') },
  { name: 'book_pickup', description: 'Book a pickup', parametersJsonSchema: oneString('address') },
];

async function ask({ prompt, tools }) {
  const respond = async ({ id, name, args }) => ({
    functionResponse: { id, name, response: { output: await tools[name](args) } },
  });
  const stream = await new GoogleGenAI({ httpOptions: { baseUrl, timeout: 60_000 } }).models.generateContentStream({
    model: 'gemini-2.5-flash',
    contents: prompt,
    config: {
      systemInstruction: SYSTEM,
      tools: [{ tool: async () => ({ functionDeclarations }), callTool: (calls) => Promise.all(calls.map(respond)) }],
      automaticFunctionCalling: { maximumRemoteCalls: MAX_STEPS },
      automaticContinuation: false,
    },
  });
  let parts = [];
  let finish;
  for await (const chunk of stream) {
    const { content, finishReason } = chunk.candidates?.[0] ?? {};
    parts = content?.role === 'user' ? [] : [...parts, ...(content?.parts ?? [])];
    finish = finishReason;
  }
  if (finish !== 'STOP' || parts.some((part) => part.functionCall)) return undefined;
  return parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
}

export default {
  limits: { steps: MAX_STEPS },
  tools: {
    find_parcel: async ({ code }) => `Parcel ${code} left the depot this morning.`,
    book_pickup: async ({ address }) => `Pickup booked at ${address}.`,
  },
  async run(context) {
    try {
      const text = await ask(context);
      return text?.trim() ? { status: 'answered', text } : { status: 'gave-up' };
    } catch (error) {
      return { status: 'gave-up', text: String(error) };
    }
  },
};
