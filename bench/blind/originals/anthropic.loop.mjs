// A clinic's booking assistant on Anthropic Messages: a class that reports `{ ok, reply }`.
import { createHash, randomUUID } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';

const SETTINGS = { steps: 5, toolTries: 3, toolTimeoutMs: 40_000, retryDelayMs: 750 };
const RETRYABLE = new Set(['ETIMEDOUT', 'ECONNRESET', 429, 503]);

// The schemas are strict, so the API vouches for the arguments of every finished call.
const TOOLS = [
  {
    name: 'find_slots',
    description: 'Lists the free appointments of a doctor.',
    strict: true,
    input_schema: {
      type: 'object',
      properties: { doctor: { type: 'string' }, when: { type: 'string', enum: ['morning', 'afternoon'] } },
      required: ['doctor', 'when'],
      additionalProperties: false,
    },
  },
  {
    name: 'book_slot',
    description: 'Books an appointment.',
    strict: true,
    input_schema: {
      type: 'object',
      properties: { slotId: { type: 'string' }, patient: { type: 'string' } },
      required: ['slotId', 'patient'],
      additionalProperties: false,
    },
  },
];

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function stringify(output) {
  if (typeof output === 'string') return output;
  const seen = new WeakSet();
  return JSON.stringify(output ?? 'No data came back.', (_key, value) => {
    if (typeof value === 'bigint') return value.toString();
    if (typeof value !== 'object' || value === null) return value;
    if (seen.has(value)) return '(shown above)';
    seen.add(value);
    return value;
  });
}

class BookingAssistant {
  #client = new Anthropic({ maxRetries: 2, timeout: 120_000 });
  #conversationId = randomUUID();
  #messages = [];
  #handlers;

  constructor(handlers) {
    this.#handlers = new Map(Object.entries(handlers));
  }

  async respond(request) {
    this.#messages.push({ role: 'user', content: request });
    let stepsLeft = SETTINGS.steps;
    while (stepsLeft > 0) {
      stepsLeft -= 1;
      const message = await this.#nextMessage();
      if (!message) return { ok: false, reply: 'We cannot reach the assistant. Please ring the clinic.' };

      switch (message.stop_reason) {
        case 'tool_use':
          await this.#useTools(message.content);
          break;
        case 'end_turn':
          return this.#conclude(message.content);
        default:
          return { ok: false, reply: 'The assistant could not finish its reply.' };
      }
    }
    return { ok: false, reply: 'This is taking too long. Please ring the clinic.' };
  }

  async #nextMessage() {
    try {
      return await this.#client.messages.create({
        model: 'claude-sonnet-4-6',
        max_tokens: 2048,
        system: 'You book appointments for a clinic.',
        tools: TOOLS,
        messages: this.#messages,
      });
    } catch {
      return null;
    }
  }

  #conclude(content) {
    const texts = content.filter((block) => block.type === 'text').map((block) => block.text);
    const reply = texts.join('').trim();
    if (reply === '') return { ok: false, reply: 'The assistant had nothing to say.' };
    return { ok: true, reply };
  }

  async #useTools(content) {
    // The API refuses a blank text block, even one that it sent itself.
    const kept = content.filter((block) => block.type !== 'text' || block.text.trim() !== '');
    this.#messages.push({ role: 'assistant', content: kept });

    // One at a time, because a booking changes which slots are free.
    const results = [];
    for (const use of content.filter((block) => block.type === 'tool_use')) {
      const result = await this.#execute(use);
      results.push({ type: 'tool_result', tool_use_id: use.id, ...result });
    }
    this.#messages.push({ role: 'user', content: results });
  }

  async #execute(use) {
    const handler = this.#handlers.get(use.name);
    if (!handler) return { is_error: true, content: `Unknown tool: ${use.name}` };

    let result;
    for (let tries = 0; tries < SETTINGS.toolTries; tries++) {
      if (tries > 0) await wait(SETTINGS.retryDelayMs * tries);
      try {
        const output = await this.#invoke(handler, use);
        result = { content: stringify(output).slice(0, 30_000) };
        break;
      } catch (failure) {
        const reason = failure?.message ?? failure ?? 'no reason was given';
        result = { is_error: true, content: `${use.name} failed: ${reason}` };
        if (!RETRYABLE.has(failure?.code) && !RETRYABLE.has(failure?.status)) break;
      }
    }
    return result;
  }

  #invoke(handler, use) {
    // The same booking always carries the same key, so a repeat cannot book twice.
    const fingerprint = JSON.stringify([this.#conversationId, use.name, use.input]);
    const idempotencyKey = createHash('sha256').update(fingerprint).digest('hex');
    return new Promise((resolve, reject) => {
      const late = Object.assign(new Error('no answer in time'), { code: 'ETIMEDOUT' });
      const timer = setTimeout(reject, SETTINGS.toolTimeoutMs, late);
      Promise.resolve()
        .then(() => handler(use.input, { idempotencyKey }))
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  }
}

export default {
  tools: {
    find_slots: async ({ doctor }) => ({ doctor, slots: [{ slotId: 'S-17', at: '09:30' }] }),
    book_slot: async ({ slotId }) => ({ slotId, confirmation: 'B-2041' }),
  },
  limits: { steps: 5, toolAttempts: 3, modelAttempts: 3 },
  effects: ['book_slot'],
  run: ({ prompt, tools }) => new BookingAssistant(tools).respond(prompt),
};
