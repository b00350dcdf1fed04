import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project, ROOT } from './support/project.js';

const run = (file, runs, env) => project().run([join(ROOT, file), '--runs', `${runs}`], env);

describe.concurrent('the Gemini fixtures', () => {
  test.for([
    ['retrieval', ['step-cap', 'terminates', 'never-throws', 'definite-outcome']],
    ['fallback', ['retry-cap']],
    ['classifier', ['terminates', 'retry-cap']],
  ])('%s is caught when broken, and passes when mended', async ([name, properties]) => {
    const [broken, mended] = await Promise.all(
      ['broken', 'mended'].map((state) => run(`fixtures/${name}/${state}.loop.ts`, 200)),
    );
    expect(new Set(broken.failures.map(({ property }) => property))).toEqual(new Set(properties));
    expect(Math.max(...broken.failures.map(({ faults }) => faults))).toBe(1);
    expect(mended.code, mended.out).toBe(0);
  });

  test("changing any one of the classifier's rules breaks its policy", async () => {
    const changes = `{ timeout: { ...RULES.timeout, waitMs: (retry) => [1000, 2000, 3000][retry] }, network: { ...RULES.network, action: 'skip' },
      rateLimit: { ...RULES.rateLimit, waitMs: (retry) => (retry < 3 ? 60_000 : undefined) }, auth: RULES.timeout, permission: { action: 'skip' },
      validation: { action: 'fall back' }, notFound: { action: 'escalate' }, unknown: { action: 'skip' } }`;
    const loop = `import { agentWith, POLICY, RULES } from ${JSON.stringify(join(ROOT, 'fixtures/classifier/agent.ts'))}; export default { ...agentWith(${changes}), policy: POLICY };`;
    // Each row has its own signature, so one search tells all eight changes apart.
    const { signatures, out } = await project({ 'a.loop.ts': loop }).run(['--runs', '300']);
    const rows = [
      'timeout wait',
      'network final action',
      'rate-limit wait',
      'auth attempts',
      'permission final action',
      'validation final action',
      'not-found final action',
      'unknown final action',
    ];
    expect(signatures).toEqual(expect.arrayContaining(rows.map((row) => `follows-policy | ${row}`)));
    expect(out).toContain('Policy for timeout, wait: expected 4 s before attempt 4, saw 3 s.');
  });

  test('the policy that loopcheck prints for the classifier is one that it passes', async () => {
    const file = JSON.stringify(join(ROOT, 'fixtures/classifier/mended.loop.ts'));
    const { cli, run: search, write } = project();
    const { out } = await cli(['policy', JSON.parse(file)]);
    expect(out).toContain('"rate-limit": { attempts: 4, waitsMs: [60000], retryAfter: true, action: "escalate" },');
    write('a.loop.ts', `import loop from ${file}; export default { ...loop, ${out} };`);
    expect((await search()).coverage.properties['follows-policy']).toEqual({
      held: expect.toSatisfy((held) => held > 5),
      violated: 0,
    });
  });
});
