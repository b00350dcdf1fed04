// The two tools of a library's help desk, and the usual steps for running a call safely.
import { inspect } from 'node:util';

const takes = (field) => ({ type: 'object', properties: { [field]: { type: 'string' } }, required: [field] });

export const specs = [
  { name: 'search_books', description: 'Searches the catalogue.', parameters: takes('query') },
  { name: 'get_loans', description: "Lists a member's loans.", parameters: takes('memberId') },
];

export const tools = {
  search_books: async () => [
    { title: 'Middlemarch', copies: 2 },
    { title: 'Persuasion', copies: 0 },
  ],
  get_loans: async ({ memberId }) => ({ memberId, loans: [{ title: 'Emma', daysLeft: 4 }] }),
};

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Says why a call cannot run, or returns nothing if it can. */
export function findProblem({ name, args }) {
  const spec = specs.find((entry) => entry.name === name);
  if (!spec) return `There is no tool named ${name}.`;
  const [field] = spec.parameters.required;
  if (typeof args?.[field] !== 'string') return `The arguments must be a JSON object with a string in ${field}.`;
}

export function isTransient(error) {
  return ['ETIMEDOUT', 'ECONNRESET'].includes(error?.code) || error?.status === 429 || error?.status >= 500;
}

export async function withTimeout(action, ms = 45_000) {
  let timer;
  const timeout = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(Object.assign(new Error('It took too long.'), { code: 'ETIMEDOUT' })), ms);
  });
  try {
    return await Promise.race([action(), timeout]);
  } finally {
    clearTimeout(timer);
  }
}

export async function withRetries(action, attempts = 2) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      if (attempt >= attempts || !isTransient(error)) throw error;
      await sleep(1000 * attempt);
    }
  }
}

/** Turns any result into text, even one that JSON cannot hold. */
export function render(value) {
  if (value === undefined || value === null) return 'The tool returned nothing.';
  try {
    return (typeof value === 'string' ? value : JSON.stringify(value)).slice(0, 20_000);
  } catch {
    return inspect(value, { depth: null }).slice(0, 20_000);
  }
}

export const explain = (error) => error?.message || String(error || 'The tool gave no reason.');

export const success = (call, value) => ({ call, failed: false, text: render(value) });

export const failure = (call, error) => ({ call, failed: true, text: `Error: ${explain(error)}` });

/** Checks a call and runs `action` for it. It never rejects: a failure is a result too. */
export async function settle(call, action) {
  const problem = findProblem(call);
  if (problem) return failure(call, problem);
  try {
    return success(call, await action());
  } catch (error) {
    return failure(call, error);
  }
}

/** Makes at most two attempts, each with a timeout. */
export const callTool = (tools, call) => withRetries(() => withTimeout(() => tools[call.name](call.args)));

export const runCall = (tools, call) => settle(call, () => callTool(tools, call));

export const runCalls = (tools, calls) => Promise.all(calls.map((call) => runCall(tools, call)));
