import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { calledByLoader, shortPath } from '../frames.js';
import { UNSUPPORTED_PROTOCOL, type BlockedEffect } from '../../../trace/trace.js';
import { wildcard } from '../../../wildcard.js';

/** What the code under test may really do. By default, none of it. */
export interface Allow {
  /** Hosts, as `name`, `name:port` or `*.name`; or the path of a Unix socket. */
  readonly network?: readonly string[];
  readonly childProcess?: boolean;
  /** Files and folders, relative to the working folder. A file's name may have `*`. */
  readonly write?: readonly string[];
  /** Native addons, by package or path. Those that only compute, and SQLite drivers, need no entry. */
  readonly native?: readonly string[];
}

/** What a thread needs, to be guarded as its process is. */
export interface Permissions extends Allow {
  /** A folder that may be written, and is thrown away. */
  readonly scratch: string;
}

export interface GuardRules extends Permissions {
  readonly report: (effect: BlockedEffect, error: Error) => void;
}

const PROVIDER_HOSTS =
  /(?:^|\.)(?:openai\.com|anthropic\.com|openai\.azure\.com|(?:cognitiveservices|ai)\.azure\.com|openrouter\.ai|ai-gateway\.vercel\.sh|api\.(?:groq\.com|mistral\.ai|deepseek\.com|x\.ai|together\.(?:xyz|ai)|cohere\.(?:com|ai)|fireworks\.ai|perplexity\.ai)|mistral\.ai|ollama\.com)$|(?:generativelanguage|aiplatform)\.googleapis\.com$|^bedrock.*\.amazonaws\.com$/;
const LOOPBACK = new Set(['localhost', '127.0.0.1', '::1']);

let rules: GuardRules = { scratch: '', report() {} };
let writable: string[] = [];

export function setRules(given: GuardRules): void {
  rules = given;
  writable = [...(given.write ?? []), given.scratch].map((path) => realPath(path));
}

export function currentAllow(): Permissions {
  const { report: _report, ...permissions } = rules;
  return { ...permissions, write: writable };
}

export function scratchFolder(): string {
  return rules.scratch;
}

export class BlockedError extends Error {
  override readonly name = 'BlockedError';
  readonly code = 'EACCES';
}

export function block(effect: BlockedEffect): BlockedError {
  const error = new BlockedError(`loopcheck blocked a real side effect: ${effect.target}`);
  rules.report(effect, error);
  return error;
}

const bareHost = (host: string): string => host.toLowerCase().replace(/^\[|\]$|\.$/g, '');

export function allowsHost(given: string, port?: number): boolean {
  const host = bareHost(given);
  if (PROVIDER_HOSTS.test(host)) return false;
  return (rules.network ?? []).some((allowed) => {
    const [, name = allowed, allowedPort] = /^([^:]+|\[.*\]):(\d+)$/.exec(allowed) ?? [];
    if (allowedPort && port !== undefined && Number(allowedPort) !== port) return false;
    const pattern = bareHost(name);
    return (
      pattern === host ||
      (LOOPBACK.has(pattern) && LOOPBACK.has(host)) ||
      (pattern.startsWith('*') && host.endsWith(pattern.slice(1)))
    );
  });
}

export function blockHost(
  kind: 'network' | 'dns' | 'listen',
  host: string,
  target: string,
  alternative?: string,
): BlockedError {
  const allow = PROVIDER_HOSTS.test(bareHost(host)) ? undefined : `allow: { network: [${JSON.stringify(host)}] }`;
  const remedy = [alternative, allow].filter(Boolean).join(' or ');
  return block({ kind, target, remedy: remedy || "nothing: a provider's API is never reached" });
}

/** Letting it out would send a real request, and give no verdict. */
export function blockUnknownProtocol(target: string): BlockedError {
  return block({ kind: 'network', target, remedy: UNSUPPORTED_PROTOCOL });
}

export function allowsChildProcess(): boolean {
  return rules.childProcess === true;
}

/** Where a write would land: links are followed, also one whose target does not exist yet. */
export function realPath(given: string, hops = 0): string {
  const path = resolve(given);
  if (existsSync(given)) return realpathSync.native(given);
  if (dirname(path) === path || hops > 100) return path;
  const isLink =
    existsSync(dirname(path)) &&
    lstatSync(dirname(path)).isDirectory() &&
    lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink
    ? realPath(resolve(dirname(path), readlinkSync(path)), hops + 1)
    : join(realPath(dirname(given), hops), basename(path));
}

/** `path` has had its links followed. */
export function allowsWrite(path: string): boolean {
  return writable.some(
    (entry) => wildcard(entry).test(path) || path.startsWith(entry.endsWith(sep) ? entry : entry + sep),
  );
}

/** The entry that lets this write through and little else. Dates and ids in a name differ from run to run. */
function narrowestEntry(operation: string, named: string): string {
  const name = basename(named).replace(/[a-z\d]*\d[a-z\d]*(?:[-_:.][a-z]*\d[a-z\d]*)*/gi, (part) =>
    /\d\D*\d/.test(part) ? '*' : part,
  );
  const entry = join(dirname(resolve(named)), operation === 'mkdtemp' ? `${name}*` : name);
  return shortPath(entry).startsWith('..') ? entry : shortPath(entry);
}

/** The error for a write that may not happen; undefined if it may. */
export function checkWrite(operation: string, given: unknown): BlockedError | undefined {
  if (!(typeof given === 'string' || given instanceof URL || given instanceof Uint8Array)) return undefined;
  const named = given instanceof URL ? fileURLToPath(given) : Buffer.from(given).toString();
  // tsx keeps a cache.
  if (/^\/dev\/(?:null|stdout|stderr)$/.test(named) || allowsWrite(realPath(named)) || calledByLoader())
    return undefined;
  return block({
    kind: 'write',
    target: `${operation} ${named}`,
    remedy: `allow: { write: [${JSON.stringify(narrowestEntry(operation, named))}] }`,
  });
}
