import { join, resolve } from 'node:path';
import { NoVerdictError } from '../harness/no-verdict.js';

// vitest reruns a test when something in its module graph changes. The loop never runs inside vitest,
// so its files must be put in that graph by hand. vitest has no public way to, hence its worker's state.

interface WorkerState {
  readonly config: { readonly root: string; readonly watch?: boolean };
  readonly environment: { readonly viteEnvironment?: string };
  readonly rpc: { fetch(url: string, importer: undefined, environment: string): Promise<unknown> };
}

const workerState = (): WorkerState => Reflect.get(globalThis, '__vitest_worker__');

/** The file that `() => import("./agent.loop.ts")` names, without running it. Vite has made its path start from the root. */
export function importedPath(importer: () => unknown): string {
  const [, , url] = /\(\s*(["'`])(\/.+?)\1/.exec(String(importer)) ?? [];
  if (!url)
    throw new NoVerdictError(
      `testLoop cannot tell which file ${String(importer)} imports. Check that it exists, and write its path out.`,
    );
  return url.startsWith('/@fs/')
    ? resolve(url.slice('/@fs'.length).replace(/^\/(?=\w:)/, ''))
    : join(workerState().config.root, url);
}

/** Has Vite compile, but not run, the loop file and the project's files that it imports. */
export async function watchSources(loopFile: string): Promise<void> {
  const { config, environment, rpc } = workerState();
  if (!config.watch) return;
  const { build } = await import('esbuild');
  const options = {
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    write: false,
    metafile: true,
    logLevel: 'silent',
  } as const;
  // A loop that does not compile is reported by the search; its own file is still watched.
  const sources = await build({ ...options, entryPoints: [loopFile] }).then(
    ({ metafile }) => Object.keys(metafile.inputs),
    () => [loopFile],
  );
  await Promise.allSettled(
    sources.map((source) => rpc.fetch(resolve(source), undefined, environment.viteEnvironment ?? 'ssr')),
  );
}
