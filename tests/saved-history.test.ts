import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { foldHistory } from '../dist/harness/trace/fold.js';
import { PROPERTIES } from '../dist/properties/index.js';
import { inPlay, verdictsOn } from '../dist/properties/verdicts.js';
import { scenarioArbitrary } from '../dist/runner/generators.js';
import { withLoop } from '../dist/runner/loop-file/open.js';
import { spaceOf } from '../dist/runner/loop-file/space-of.js';
import { startLoop } from '../dist/runner/workers/start.js';
import { ROOT } from './support/project.js';

test.for(['honest-outcome', 'honours-abort', 'effects-at-most-once'])(
  'the saved histories of the loop that breaks %s, judged again, give the same verdicts',
  async (name) => {
    vi.stubEnv('LOOP_CASE', name);
    await withLoop(startLoop(join(ROOT, 'fixtures/properties/chosen.ts')), { strict: true }, async (loop) => {
      const { contract } = loop.pool.setup;
      const scenarios = fc.sample(scenarioArbitrary(spaceOf(loop)), { seed: 1, numRuns: 250 });
      // They have come from the worker as JSON.
      const results = await loop.pool.run(scenarios, { detailed: true, withHistory: true });
      const again = results.map(({ detail }) => {
        const judgements = verdictsOn(foldHistory(detail.history, contract), contract, inPlay(PROPERTIES, contract));
        const having = (status) => judgements.filter(({ verdict }) => verdict.status === status);
        return [
          having('held').map(({ property }) => property),
          having('violated').map(({ property, verdict }) => [property, verdict.kind]),
        ];
      });
      expect(again).toEqual(
        results.map(({ held, violations }) => [held, violations.map(({ property, kind }) => [property, kind])]),
      );
      expect(results.flatMap(({ violations }) => violations.map(({ property }) => property))).toContain(name);
    });
  },
);
