import { createHash } from 'node:crypto';
import { constants, copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { allowsHost, allowsWrite, block, blockHost, realPath, scratchFolder } from './rules.js';

// SQLite writes its files natively, so the guard hands it a throwaway copy of each in place of the real one.

/** The journals hold committed rows that the main file lacks. It comes last, since it marks the copy as made. */
const DATABASE_FILES = ['-wal', '-journal', ''];
const SQL_TOKEN = /\s+|--.*|\/\*[^]*?(?:\*\/|$)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[\w$]+|[^]/g;

/** The copy's name follows from the real path, so every connection and thread of a worker shares one. */
function copyOfFile(given: string): string {
  const path = realPath(given);
  if (allowsWrite(path)) return given;
  const folder = join(scratchFolder(), `sqlite-${createHash('sha256').update(path).digest('hex').slice(0, 16)}`);
  const copy = join(folder, basename(path));
  if (existsSync(copy)) return copy;
  mkdirSync(folder, { recursive: true });
  for (const suffix of DATABASE_FILES) {
    if (existsSync(path + suffix)) copyFileSync(path + suffix, copy + suffix, constants.COPYFILE_FICLONE);
  }
  return copy;
}

/** libsql reaches a server by itself, past the guard on sockets. */
export function checkServer(address: string): void {
  const { hostname, port, protocol } = new URL(address);
  if (allowsHost(hostname, Number(port) || (protocol === 'http:' ? 80 : 443))) return;
  throw blockHost('network', hostname, `connect to the database at ${hostname}`);
}

/** What to open in place of a database's location: a path, a `file:` URI, or a server's URL. */
export function throwawayLocation(given: unknown): unknown {
  if (given instanceof URL) return copyOfFile(fileURLToPath(given));
  if (given instanceof Uint8Array) return throwawayLocation(Buffer.from(given).toString());
  if (typeof given !== 'string' || given === '' || given === ':memory:') return given;
  if (/^(?:libsql|https?):\/\//.test(given)) {
    checkServer(given);
    return given;
  }
  const [isUri, path = '', query = ''] = /^file:(?:\/\/[^/]*)?([^?#]*)(.*)$/s.exec(given) ?? [];
  if (!isUri) return copyOfFile(given);
  if (path === '' || path === ':memory:' || /[?&]mode=memory\b/.test(query)) return given;
  return `file:${copyOfFile(decodeURIComponent(path)).replace(/[%?#]/g, encodeURIComponent)}${query}`;
}

/** Where the file's name stands in an `ATTACH` or a `VACUUM INTO`, given the statement's words. */
function positionOfFile(words: readonly string[]): number | undefined {
  if (words[0] === 'ATTACH') return words[1] === 'DATABASE' ? 2 : 1;
  return words[0] === 'VACUUM' && words.includes('INTO') ? words.indexOf('INTO') + 1 : undefined;
}

/** The SQL, with a copy in place of each file that it names. One whose name is computed cannot be replaced. */
export function throwawaySql(sql: unknown): unknown {
  if (typeof sql !== 'string' || !/attach|vacuum/i.test(sql)) return sql;
  const tokens: string[] = sql.match(SQL_TOKEN) ?? [];
  const statements: number[][] = [[]];
  for (const [index, token] of tokens.entries()) {
    if (token === ';') statements.push([]);
    else if (!/^(?:\s|--|\/\*)/.test(token)) statements.at(-1)?.push(index);
  }
  for (const indexes of statements) {
    const words = indexes.map((index) => (tokens[index] as string).toUpperCase());
    const position = positionOfFile(words);
    const index = indexes[position ?? -1];
    if (position === undefined || index === undefined) continue;
    const [, quote, name = ''] = /^(['"])(.*)\1$/s.exec(tokens[index] as string) ?? [];
    if (!quote || (words[position + 1] ?? 'AS') !== 'AS') {
      const remedy = "the file's name written out in the SQL, or a `standIn` for the tool";
      throw block({ kind: 'write', target: `${words[0]} of a file whose name is computed`, remedy });
    }
    const location = String(throwawayLocation(name.replaceAll(quote + quote, quote)));
    tokens[index] = `'${location.replaceAll("'", "''")}'`;
  }
  return tokens.join('');
}
