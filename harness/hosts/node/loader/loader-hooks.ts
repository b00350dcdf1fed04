import fs from 'node:fs';
import { syncBuiltinESMExports, type LoadFnOutput, type LoadHook } from 'node:module';
import { calledByLoader, pathOf } from '../frames.js';
import { instrument, mayInstrument, type ReachTarget } from './instrument.js';
import { patch } from '../real.js';

// These sit below tsx, so that it compiles the instrumented source. On older versions of Node this
// module also runs in the thread that Node keeps for hooks.

let reach: readonly ReachTarget[] = [];

/** tsx and Node read CommonJS files straight from the disk, past any hook. */
export function initialize(targets: readonly ReachTarget[]): void {
  reach = targets;
  patch(
    fs,
    'readFileSync',
    (read) =>
      function readForLoader(path, ...rest) {
        const source = read(path, ...rest);
        const file = path instanceof URL || typeof path === 'string' ? pathOf(String(path)) : '';
        if (typeof source !== 'string' || !mayInstrument(file)) return source;
        return calledByLoader() ? instrument(source, file, reach) : source;
      },
  );
  syncBuiltinESMExports();
}

export function instrumentLoaded(url: string, loaded: LoadFnOutput): LoadFnOutput {
  const { source } = loaded;
  if (!source || !url.startsWith('file:') || !mayInstrument(pathOf(url))) return loaded;
  return {
    ...loaded,
    source: instrument(
      typeof source === 'string' ? source : new TextDecoder().decode(source as Uint8Array),
      pathOf(url),
      reach,
    ),
  };
}

export const load: LoadHook = async (url, context, nextLoad) => instrumentLoaded(url, await nextLoad(url, context));
