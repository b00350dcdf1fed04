import { writeSync } from 'node:fs';
import { clip } from '../../secrets/mask.js';
import { thrownByUserCode } from './frames.js';
import type { Escape, Moment, ToolRun } from '../../trace/trace.js';
import { preview } from './value-summary.js';
import { injectedErrors } from './tools/attempt.js';
import { currentContext } from './context.js';
import { patch } from './real.js';
import type { Stage } from './stage.js';
import { failureOf, LOOKS, NON_ERRORS } from './tools/tool-errors.js';

const STDERR = 2;

/** Thrown to unwind the code that called `process.exit`. */
export const EXITED = new Error('The loop called process.exit.');

function causesOf(error: unknown): object[] {
  const chain: object[] = [];
  for (let link = error; typeof link === 'object' && link !== null && chain.length < 10; link = (link as Error).cause)
    chain.push(link);
  return chain;
}

/** A slip in the user's own code, such as reading a property of undefined, even if a fault led there. */
function isSlip(error: unknown): boolean {
  return (
    (error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError) &&
    thrownByUserCode(error)
  );
}

/** Whose error this is. Loops rewrap a tool's error and keep its message; SDKs keep nothing, so the last request stands in for theirs. */
function blame(error: unknown, stage: Stage, { atMs }: Moment): { source: Escape['source']; run?: ToolRun } {
  const injected = causesOf(error)
    .map((link) => injectedErrors.get(link))
    .find(Boolean);
  if (injected) return { source: 'tool', run: injected };
  if (isSlip(error)) return { source: 'loop' };
  const { requests } = stage.requests;
  const message = error instanceof Error ? String(error.message) : undefined;
  const run = stage.tools.runs.findLast(({ fault, ending }) => {
    const failure = fault && failureOf(fault);
    if (ending !== 'failed') return false;
    if (failure) return message?.includes(LOOKS[failure].message);
    return (
      fault?.kind === 'tool.non-error' &&
      (message === undefined || message.includes(NON_ERRORS[0]) || /^(?:undefined|null)$/.test(message))
    );
  });
  if (run) return { source: 'tool', run };
  if (stage.aborted && /abort/i.test(message ?? '')) return { source: 'loop' };
  const justFailed = requests.findLast(({ ending, end }) => ending !== 'replied' && end?.atMs === atMs);
  const latest = [requests.at(-1), requests.findLast((request) => !request.side), justFailed];
  if (latest.some((request) => request?.refusal)) return { source: 'refusal' };
  const providerFailed = latest.some(
    (request) => request?.fault && (request.ending !== 'replied' || request.fault.kind !== 'model.slow'),
  );
  return { source: providerFailed ? 'provider' : 'loop' };
}

export function recordEscape(stage: Stage, route: Escape['route'], error: unknown): void {
  if (error === EXITED) return;
  const isError = error instanceof Error;
  // The SDKs' classes leave `name` as "Error".
  const name = isError ? (error.name === 'Error' ? error.constructor.name : error.name) || 'Error' : '';
  const at = stage.moment();
  const { source, run } = route === 'exit' ? ({ source: 'loop', run: undefined } as const) : blame(error, stage, at);
  const escape: Escape = {
    at,
    route,
    source,
    run,
    name,
    message: clip(
      isError ? String(error.message).replace(/\s+/g, ' ') : preview(error),
      source === 'provider' ? 120 : 240,
    ),
  };
  stage.escapes.push(escape);
  stage.origins.set(escape, (run && stage.origins.get(run)) ?? error);
}

/** Turns what would end the process into events of the run. The user's own handlers would hide them. */
export function installEscapes(): void {
  const routes = new Map<unknown, Escape['route']>([
    ['unhandledRejection', 'unhandled-rejection'],
    ['uncaughtException', 'uncaught-exception'],
  ]);
  patch(
    process,
    'emit',
    (emit) =>
      function (name, ...args) {
        const route = routes.get(name);
        if (!route) return name === 'rejectionHandled' || emit.call(this, name, ...args);
        const stage = currentContext()?.stage;
        if (stage) recordEscape(stage, route, args[0]);
        // It belongs to no run. If the worker dies of it, this is all that its parent will know.
        else if (args[0] !== EXITED) writeSync(STDERR, `${preview(args[0])}\n`);
        return true;
      },
  );
  process.exit = (code) => {
    const stage = currentContext()?.stage;
    if (stage) {
      recordEscape(stage, 'exit', new Error(`process.exit(${code ?? ''})`));
      stage.abandon('threw');
    }
    throw EXITED;
  };
}
