import { writeSync } from 'node:fs';
import { clip } from '../../secrets/mask.js';
import type { Escape } from '../../trace/trace.js';
import { currentContext } from './context.js';
import { thrownByUserCode } from './frames.js';
import { patch } from './real.js';
import type { Stage } from './stage.js';
import { preview } from './value-summary.js';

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

export function reportEscape(stage: Stage, route: Escape['route'], error: unknown): void {
  if (error === EXITED) return;
  const isError = error instanceof Error;
  const id = stage.nextId();
  stage.scene.origins.set(id, error);
  stage.tell({
    type: 'escape',
    id,
    route,
    // The SDKs' classes leave `name` as "Error".
    name: isError ? (error.name === 'Error' ? error.constructor.name : error.name) || 'Error' : '',
    message: isError ? clip(String(error.message), 2000).replace(/\s+/g, ' ') : preview(error),
    injectedIn: causesOf(error)
      .map((link) => stage.injected?.get(link))
      .find(Boolean),
    isSlip: isSlip(error),
  });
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
        if (stage) reportEscape(stage, route, args[0]);
        // It belongs to no run. If the worker dies of it, this is all that its parent will know.
        else if (args[0] !== EXITED) writeSync(STDERR, `${preview(args[0])}\n`);
        return true;
      },
  );
  process.exit = (code) => {
    const stage = currentContext()?.stage;
    if (stage) {
      reportEscape(stage, 'exit', new Error(`process.exit(${code ?? ''})`));
      stage.tell({ type: 'threw' });
      stage.abandoned = true;
    }
    throw EXITED;
  };
}
