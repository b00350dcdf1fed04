import type { Loose } from '../../../json.js';
import { patch } from '../real.js';
import { checkServer, throwawayLocation, throwawaySql } from './sqlite-copies.js';

// Each driver is guarded where it enters native code, so every package that wraps it is covered too.

type CheckExtension = (path: string) => void;
/** Says whether the addon has the functions that the guard knows. */
type DriverGuard = (addon: Loose, checkExtension: CheckExtension) => boolean;

/** Passes one argument of a function or a class through `replace`. */
function replaceArgument(owner: Loose, name: string, position: number, replace: (value: unknown) => unknown): void {
  if (!owner[name]) return;
  const replaced = (args: unknown[]): unknown[] =>
    args.map((value, index) => (index === position ? replace(value) : value));
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => Reflect.apply(original, self, replaced(args)),
    construct: (original, args, target) => Reflect.construct(original, replaced(args), target),
  });
}

function checkArgument(owner: Loose, name: string, position: number, check: (text: string) => void): void {
  replaceArgument(owner, name, position, (value) => {
    check(String(value));
    return value;
  });
}

/** The connection's class has one shape in better-sqlite3, sqlite3 and node:sqlite. */
function guardConnections(owner: Loose, name: string, checkExtension: CheckExtension): void {
  const { prototype } = owner[name];
  for (const method of ['exec', 'prepare']) replaceArgument(prototype, method, 0, throwawaySql);
  checkArgument(prototype, 'loadExtension', 0, checkExtension);
  replaceArgument(owner, name, 0, throwawayLocation);
}

const guardBetterSqlite3: DriverGuard = (addon, checkExtension) => {
  if (!addon.Database?.prototype.prepare) return false;
  replaceArgument(addon.Database.prototype, 'backup', 2, throwawayLocation);
  guardConnections(addon, 'Database', checkExtension);
  return true;
};

const guardSqlite3: DriverGuard = (addon, checkExtension) => {
  if (!addon.Database || !addon.Statement) return false;
  guardConnections(addon, 'Database', checkExtension);
  replaceArgument(addon, 'Statement', 1, throwawaySql);
  replaceArgument(addon, 'Backup', 1, throwawayLocation);
  return true;
};

const guardLibsql: DriverGuard = (addon, checkExtension) => {
  if (!addon.databaseOpen || addon.Database) return false;
  for (const name of Object.keys(addon)) {
    if (name.startsWith('databaseOpen')) replaceArgument(addon, name, 0, throwawayLocation);
    if (/^databaseOpenWith\w*Sync$/.test(name)) checkArgument(addon, name, 1, checkServer);
    if (/^database(?:Exec|Prepare)/.test(name)) replaceArgument(addon, name, 0, throwawaySql);
  }
  checkArgument(addon, 'databaseLoadExtension', 0, checkExtension);
  return true;
};

const DRIVERS: ReadonlyMap<string, DriverGuard> = new Map([
  ['better-sqlite3', guardBetterSqlite3],
  ['better-sqlite3-multiple-ciphers', guardBetterSqlite3],
  ['sqlite3', guardSqlite3],
  ['@vscode/sqlite3', guardSqlite3],
  ['libsql', guardLibsql],
  ['@libsql', guardLibsql],
]);

/** The guard for the addon with these names, if it is a SQLite driver. */
export function sqliteDriverGuard(names: readonly string[]): DriverGuard | undefined {
  return names.map((name) => DRIVERS.get(name)).find(Boolean);
}

export function guardNodeSqlite(checkExtension: CheckExtension): void {
  // Loading it prints a warning on some versions, and most loops never use it.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const sqlite = process.getBuiltinModule('node:sqlite') as Loose | undefined;
  process.emitWarning = emitWarning;
  if (!sqlite) return;
  // A tag store prepares its statements natively, from the pieces of a template.
  patch(
    sqlite.DatabaseSync.prototype,
    'createTagStore',
    (create) =>
      function (...args) {
        const store = create.apply(this, args);
        for (const method of ['run', 'get', 'all', 'iterate'])
          replaceArgument(store, method, 0, (pieces) => (Array.isArray(pieces) ? pieces.map(throwawayPiece) : pieces));
        return store;
      },
  );
  guardConnections(sqlite, 'DatabaseSync', checkExtension);
  replaceArgument(sqlite, 'backup', 1, throwawayLocation);
}

/** A piece that a value follows ends where its parameter will stand. */
function throwawayPiece(piece: string, index: number, pieces: readonly string[]): unknown {
  return index === pieces.length - 1 ? throwawaySql(piece) : String(throwawaySql(`${piece}?`)).slice(0, -1);
}
