import { UNKNOWN_TOOLS } from '../harness/scenario/faults/args-faults.js';
import { replaceTokens } from '../harness/scenario/token.js';
import { MASK } from '../harness/secrets/shapes.js';
import type { Escape, Trace } from '../harness/trace/trace.js';
import { HELD, violated, type Property } from '../harness/trace/verdict.js';

const ROUTES: Readonly<Record<Escape['route'], string>> = {
  rejection: 'run() rejected with',
  'broken-stream': 'The stream that run() returned failed with',
  'unhandled-rejection': 'An unhandled rejection would end the process:',
  'uncaught-exception': 'An uncaught exception would end the process:',
  exit: 'The loop ended the process:',
};

const ROUTE_FIXES: Readonly<Partial<Record<Escape['route'], string>>> = {
  exit: 'Return an outcome, and leave exiting to the caller.',
  'broken-stream': 'Catch errors inside the stream, and end it with an error event or a message.',
  'unhandled-rejection': 'Attach a handler to each promise as it is made, also to one that is awaited later or never.',
  'uncaught-exception': 'Catch errors inside callbacks and listeners, and give each emitter an error listener.',
};

const FIXES: Readonly<Record<Escape['source'], string>> = {
  provider:
    'Catch errors from the model call and return an outcome. If throwing them is your contract, say so with `throws`.',
  refusal: '',
  tool: "Catch the tool's error, and send it to the model as the call's result.",
  loop: 'Treat what the model or a tool sends as untrusted: check it, and report a problem to the model or in the outcome.',
};

/** The error without what varies between scenarios: ids, numbers, tool names and quoted data. */
function gist({ name, message }: Escape, { calls, requests }: Trace): string {
  // Bad JSON, and a value that JSON cannot hold, each have several wordings and one cause.
  if (name === 'SyntaxError') return name;
  if (/serialize a BigInt|circular structure/.test(message)) return 'unserialisable value';
  const tools = new Set([
    ...requests.flatMap(({ toolNames }) => toolNames),
    ...calls.map(({ tool }) => tool),
    ...UNKNOWN_TOOLS,
  ]);
  const bare = replaceTokens(message, '#')
    .replace(/[\w-]+/g, (word) => (tools.has(word) ? 'TOOL' : word))
    // The mask stays, since it stands for text that another machine may show.
    .replace(/[{[].*/, (rest) => (rest.startsWith(MASK) ? MASK : ''))
    .replace(/"[^"]*"/g, '"…"')
    .replace(/[\w-]*\d[\w-]*/g, '#')
    .replace(/#(?:[,; ]+#)+/g, '#')
    .replace(/\bnull\b/g, 'undefined');
  return `${name} ${bare.slice(0, 120)}`;
}

export const neverThrows: Property = {
  name: 'never-throws',
  summary: 'No rejection, unhandled rejection, uncaught exception, process.exit or crash.',
  check(trace) {
    // An error for a refused history is valid-transcript's finding.
    const escape = trace.escapes.find(({ source }) => source !== 'refusal');
    if (!escape) return HELD;
    const { route, source, name, message } = escape;
    return violated({
      kind: source === 'loop' ? `${route}: ${gist(escape, trace)}` : `${route}: ${source} error`,
      message: `${ROUTES[route]} ${name && route !== 'exit' ? `${name}: ` : ''}${message}`,
      fix: ROUTE_FIXES[route] ?? FIXES[source],
      evidence: escape,
      groupBy: source === 'provider' ? undefined : source === 'tool' ? 'function' : 'line',
    });
  },
};
