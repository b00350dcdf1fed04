import { cpSync, readdirSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import { expectThrowawayCopies, synchronousDriver } from './support/databases.js';
import { kitProject, ROOT } from './support/project.js';
import { loopbackServer } from './support/servers.js';

describe.concurrent('a SQLite driver', () => {
  test('gets throwaway copies: libsql', () =>
    expectThrowawayCopies(synchronousDriver("import Database from 'libsql';", 'undefined')));

  test.runIf(isBuiltin('node:sqlite'))('gets throwaway copies: node:sqlite', () =>
    expectThrowawayCopies(
      synchronousDriver("import { backup, DatabaseSync as Database } from 'node:sqlite';", 'backup(db, to)'),
    ),
  );

  test('writes the real file where that is allowed, also by its URI, and reaches no server', async ({
    onTestFinished,
  }) => {
    const server = await loopbackServer((_request, response) => response.end(), onTestFinished);
    const prelude = `import assert from 'node:assert'; import Database from 'libsql';
      for (const name of ['allowed', 'other']) new Database('file:' + name + '.db?mode=rwc').exec('CREATE TABLE IF NOT EXISTS notes (text)');
      assert.throws(() => new Database('http://127.0.0.1:${server.port}').exec('SELECT 1'), /loopcheck blocked/);
      assert.throws(() => new Database('replica.db', { syncUrl: 'http://127.0.0.1:${server.port}' }).sync(), /loopcheck blocked/);`;
    const { cwd, run } = kitProject("allow: { write: ['allowed.db'] }", prelude);
    const { code, out } = await run(['--runs', '20']);
    expect([code, server.connections, readdirSync(cwd).filter((name) => name.includes('.db'))], out).toEqual([
      0,
      0,
      ['allowed.db'],
    ]);
    expect(new Database(join(cwd, 'allowed.db')).prepare('SELECT * FROM notes').all()).toEqual([]);
  });
});

describe.concurrent('a native addon', () => {
  /** A real binary, installed as a package that loopcheck has never heard of. */
  function withUnknownAddon(fields) {
    const installed = readdirSync(join(ROOT, 'node_modules')).find((name) => name.startsWith('lightningcss-'));
    const binary = readdirSync(join(ROOT, 'node_modules', installed)).find((name) => name.endsWith('.node'));
    const files = { 'node_modules/vector-store/index.js': "module.exports = require('./store.node');" };
    const made = kitProject(fields, "import 'lightningcss'; import 'vector-store';", files);
    cpSync(join(ROOT, 'node_modules', installed, binary), join(made.cwd, 'node_modules/vector-store/store.node'));
    return made.run(['--runs', '20']);
  }

  test('is refused, unless it only computes', async () => {
    const { code, noVerdict } = await withUnknownAddon('');
    expect([code, noVerdict.match(/allow: \{ native.*?\}/g)]).toEqual([2, ['allow: { native: ["vector-store"] }']]);
  });

  test('loads once it is allowed', async () => {
    const { code, out, blocked } = await withUnknownAddon("allow: { native: ['vector-store'] }");
    expect([code, blocked], out).toEqual([0, []]);
  });
});
