import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inRepo, inScratch, search, type Env } from '../cli.js';

const OWN_CODE = pathToFileURL(inRepo('dist/')).href;

/** Profiles a worker. A sample is loopcheck's if the nearest frame outside Node is; the collector's and idle time are nobody's. */
export function ownShare(
  file: string,
  runs: number,
  env: Env,
): Promise<{ share: number; ownMs: number; sentBytes: number }> {
  return inScratch(async (folder) => {
    const BENCH_PROFILE = join(folder, 'profile.json');
    const NODE_OPTIONS = `--import ${new URL('profile-worker.mjs', import.meta.url).href}`;
    await search(file, `--workers 1 --runs ${runs}`, {
      env: { ...env, NODE_OPTIONS, BENCH_PROFILE, BENCH_PROFILE_RUNS: `${runs - 100}` },
    });
    const { nodes, startTime, endTime, sentBytes } = JSON.parse(
      readFileSync(BENCH_PROFILE, 'utf8'),
    ) as Profiler.Profile & { sentBytes: number };
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const samples = { own: 0, other: 0, nobody: 0 };
    const visit = (
      { callFrame: { url }, hitCount = 0, children = [] }: Profiler.ProfileNode,
      inherited: keyof typeof samples,
    ): void => {
      const owner = url.startsWith(OWN_CODE) ? 'own' : /^(?:file:|\/)/.test(url) ? 'other' : inherited;
      samples[owner] += hitCount;
      for (const id of children) visit(byId.get(id)!, owner);
    };
    visit(nodes[0]!, 'nobody');
    const ownMs = ((endTime - startTime) / 1000) * (samples.own / (samples.own + samples.other + samples.nobody));
    return { share: samples.own / (samples.own + samples.other), ownMs, sentBytes };
  });
}
