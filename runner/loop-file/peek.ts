import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { WorkerProcess } from '../workers/worker-process.js';
import type { Boot } from '../worker/protocol.js';

/** Any property, call or construction gives the same stub again. Names are looked up on its prototype. */
const STUB = `
const stub = new Proxy(function () {}, {
  get: (_, key) => key === 'defineLoop' ? (loop) => loop : key === 'then' ? undefined : key === Symbol.toPrimitive ? () => '' : key === Symbol.iterator ? function* () {} : stub,
  apply: () => stub,
  construct: () => stub,
});
module.exports = Object.create(stub);`;

/** These may be used to spell those out. Any other could be blocked again. */
const HARMLESS_BUILTINS = /^(?:node:)?(?:path|url|os|process)$/;

const stubImports: Plugin = {
  name: 'stub-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, kind }) =>
      kind === 'entry-point' || HARMLESS_BUILTINS.test(path) ? undefined : { path: 'stub.cjs', namespace: 'stub' },
    );
    bundler.onLoad({ filter: /./, namespace: 'stub' }, () => ({ contents: STUB }));
  },
};

/**
 * A module may need a variable or a connection as it loads, before the loop file has given it.
 * This loads the loop file alone, with its imports stubbed, to read `env` and `allow`.
 */
export async function peekAtLoop(boot: Boot): Promise<unknown> {
  const folder = mkdtempSync(join(tmpdir(), 'loopcheck-'));
  const file = join(folder, 'peek.mjs');
  let worker: WorkerProcess | undefined;
  try {
    await build({
      entryPoints: [boot.file],
      outfile: file,
      bundle: true,
      format: 'esm',
      platform: 'node',
      logLevel: 'silent',
      plugins: [stubImports],
    });
    worker = new WorkerProcess({ ...boot, file });
    return (await worker.loaded).shape;
  } catch {
    return undefined;
  } finally {
    await worker?.kill();
    rmSync(folder, { recursive: true, force: true });
  }
}
