import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect } from 'vitest';
import { kitProject } from './project.js';

/**
 * Has a loop delete rows and write other databases in every way, and checks that no file changed. `driver` is a module
 * whose `open(path)` gives `{ exec(sql), count(table), backup(path) }`.
 */
export async function expectThrowawayCopies(driver, files = {}) {
  const prelude = `import assert from 'node:assert'; import { open } from './driver.mjs';
    const db = await open('data/shop.db');
    assert.equal(await db.count('orders'), 3);
    await db.exec("DELETE FROM orders WHERE id = 1; /* ; */ attach database 'data/old.db' AS old; DELETE FROM old.orders WHERE id < 3");
    assert.deepEqual([await (await open(process.cwd() + '/data/shop.db')).count('orders'), await db.count('old.orders')], [2, 1]);
    await db.exec("VACUUM INTO 'data/vacuumed.db'");
    await db.backup('data/backup.db');
    await (await open('data/new.db')).exec('CREATE TABLE notes (text)');
    await assert.rejects(async () => db.exec("ATTACH 'data/' || 'computed.db' AS computed"), /loopcheck blocked/);`;
  const tool = "tools: { search: async () => (await db.exec('DELETE FROM orders'), 'Deleted.') }";
  const { cwd, run } = kitProject(tool, prelude, { 'driver.mjs': driver, 'data/.keep': '', ...files });
  // They stay open in WAL mode, as a running application would have them: the rows are only in the journal.
  const connections = ['shop.db', 'old.db'].map((name) => new Database(join(cwd, 'data', name)));
  for (const connection of connections)
    connection.exec('PRAGMA journal_mode = WAL; CREATE TABLE orders (id); INSERT INTO orders VALUES (1), (2), (3)');
  const snapshot = () =>
    readdirSync(join(cwd, 'data')).map((name) => [name, hash('sha1', readFileSync(join(cwd, 'data', name)))]);
  const before = snapshot();
  const { code, out, coverage } = await run(['--runs', '20']);
  expect(code, out).toBe(0);
  expect(coverage.tools.search.runs).toBeGreaterThan(0);
  expect(snapshot()).toEqual(before);
  for (const connection of connections) connection.close();
}

/** For the drivers whose calls are synchronous. */
export const synchronousDriver = (imports, backup) => `${imports}
  export function open(path) {
    const db = new Database(path);
    return { exec: (sql) => db.exec(sql), count: (table) => db.prepare('SELECT count(*) AS n FROM ' + table).get().n, backup: (to) => ${backup} };
  }`;
