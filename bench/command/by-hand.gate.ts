import fc from 'fast-check';
import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import { expect, test, vi } from 'vitest';

// The gate that a team would write without loopcheck: 1,000 scenarios, then shrinking.

process.env.GEMINI_API_KEY = 'dummy';
const { default: loop } = await import('../../fixtures/fallback/broken.loop.js');

const call = fc.record({ valid: fc.boolean(), faults: fc.array(fc.constantFrom('error', 'hang'), { maxLength: 7 }) });
const turn = fc.record({
  status: fc.constantFrom(200, 200, 200, 200, 200, 200, 429, 500),
  calls: fc.array(call, { minLength: 1, maxLength: 2 }),
});
const scenarios = fc.array(turn, { maxLength: 5 });

type Scenario = typeof scenarios extends fc.Arbitrary<infer Value> ? Value : never;

const server = setupServer();
server.listen({ onUnhandledRequest: 'error' });
vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });

let inFlight = 0;
const { fetch: mocked } = globalThis;
globalThis.fetch = (...args) => (inFlight++, mocked(...args).finally(() => inFlight--));

async function holds(scenario: Scenario): Promise<boolean> {
  let step = 0;
  server.resetHandlers(
    http.post(/generateContent/, () => {
      const { status = 200, calls = [] } = scenario[step] ?? {};
      const parts = calls.map(({ valid }, index) => ({
        functionCall: { name: 'lookup', args: valid ? { key: `${step}.${index}` } : {} },
      }));
      step++;
      return HttpResponse.json(
        {
          candidates: [
            { content: { role: 'model', parts: parts.length > 0 ? parts : [{ text: 'Done.' }] }, finishReason: 'STOP' },
          ],
        },
        { status },
      );
    }),
  );
  const attempts = new Map<string, number>();
  const lookup = async ({ key }: { key: string }): Promise<number> => {
    const [turnIndex = 0, callIndex = 0] = key.split('.').map(Number);
    const fault = scenario[turnIndex]?.calls[callIndex]?.faults[attempts.get(key) ?? 0];
    attempts.set(key, (attempts.get(key) ?? 0) + 1);
    if (fault === 'error') throw new Error('It failed.');
    return fault === 'hang' ? new Promise(() => {}) : 42;
  };
  let outcome: { status?: string } | undefined;
  void (loop.run({ prompt: 'Hi', tools: { lookup, lookup_cached: async () => 41 } } as never) as Promise<object>).then(
    (settled) => (outcome = settled),
  );
  while (!outcome) {
    await new Promise(setImmediate);
    if (inFlight === 0 && !outcome) vi.advanceTimersToNextTimer();
  }
  vi.clearAllTimers();
  return outcome.status !== undefined && step <= 4 && Math.max(0, ...attempts.values()) <= 5;
}

test('the loop holds', { timeout: 600_000 }, async () => {
  let failures = 0;
  for (const scenario of fc.sample(scenarios, { seed: 1, numRuns: 1000 })) if (!(await holds(scenario))) failures++;
  if (failures > 0) await fc.assert(fc.asyncProperty(scenarios, holds), { seed: 1, numRuns: 1000 });
  expect(failures).toBe(0);
});
