import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectThrowawayCopies, synchronousDriver } from '../support/databases.js';
import { kitProject } from '../support/project.js';

// The guard, against packages that are too heavy for every contributor to install: two of them compile SQLite.

const folder = mkdtempSync(join(tmpdir(), 'loopcheck-packages-'));
const PACKAGES = [
  `better-sqlite3@${process.versions.node.startsWith('20.') ? 12 : 13}`,
  'sqlite3@6',
  '@aws-sdk/client-s3@3',
  '@azure/identity@4',
];
const load = (binding, name) =>
  `const ${binding} = process.getBuiltinModule('node:module').createRequire(${JSON.stringify(join(folder, 'index.js'))})('${name}');`;

beforeAll(() => {
  writeFileSync(join(folder, 'package.json'), '{}');
  execFileSync('npm', ['install', ...PACKAGES], { cwd: folder, env: { ...process.env, JOBS: 'max' }, stdio: 'pipe' });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test('better-sqlite3 gets throwaway copies', () =>
  expectThrowawayCopies(synchronousDriver(load('Database', 'better-sqlite3'), 'db.backup(to)')));

test('sqlite3 gets throwaway copies', () =>
  expectThrowawayCopies(`import { promisify } from 'node:util'; ${load('sqlite3', 'sqlite3')}
    export function open(path) {
      const db = new sqlite3.Database(path);
      return {
        exec: promisify(db.exec.bind(db)),
        count: async (table) => (await promisify(db.get.bind(db))('SELECT count(*) AS n FROM ' + table)).n,
        backup: (to) => new Promise((resolve) => db.backup(to).step(-1, resolve)),
      };
    }`));

test("the clouds' SDKs find a dummy credential, and look no further", async () => {
  const prelude = `import assert from 'node:assert'; ${load('{ S3Client }', '@aws-sdk/client-s3')} ${load('{ DefaultAzureCredential }', '@azure/identity')}
    const { config } = new S3Client();
    assert.deepEqual([(await config.credentials()).accessKeyId, await config.region()], ['loopcheck-dummy-key', 'us-east-1']);
    assert.equal((await new DefaultAzureCredential().getToken('https://cognitiveservices.azure.com/.default')).token, 'loopcheck-dummy-token');`;
  const { cwd, run } = kitProject('', prelude, {
    '.aws/credentials': '[work]\naws_access_key_id = real\naws_secret_access_key = real\n',
  });
  const { code, out, blocked } = await run(['--runs', '20'], { HOME: cwd, AWS_PROFILE: 'work' });
  expect([code, blocked], out).toEqual([0, []]);
});
