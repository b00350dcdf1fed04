import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { parseEnv } from 'node:util';
import { leavesOf, parseJson } from '../json.js';
import { rememberSecret } from './mask.js';
import { MASK, maskByShape } from './shapes.js';

// No list of names is complete, so an environment value is a secret unless it is plainly harmless.

/** Shorter values would be masked all over a report. */
const SHORTEST = { named: 4, unnamed: 7, piece: 12 };
const PASSWORD_NAME = /pass(?:w|phrase|code|$|_)|pwd|secret|(?:^|_)(?:pw|pin)(?:$|_)/i;
const CREDENTIAL_NAME = /key|token|credential|auth|cookie|session|dsn|signature|salt|hook|(?:^|_)pat(?:$|_)/i;
/** Names of settings, and those that shells, npm and CI runners set for every command. */
const SETTING_NAME =
  /(?:^|_)(?:env|environment|mode|models?|provider|deployment|region|location|zone|tz|timezone|lang|language|locale|level|format|version|host|hostname|name|user|username|logname|project|branch|bucket|table|tools?|term|colorterm|editor|shell|debug)$|^(?:npm_(?:package|lifecycle|command)|github_|runner_|ci_|lc_|xdg_|vitest)/i;
const WORDS = /^[\w .,:/@*-]*$/;
const FLAG_OR_NUMBER =
  /^(?:true|false|yes|no|on|off|none|null|undefined|default|enabled|disabled|[\d.,:-]{1,10}[a-z]{0,2})$/i;
const PLAIN_PATH =
  /^(?:\.{0,2}\/)?(?:\.?[a-z]+\d{0,2}(?:[._-][a-z]+\d{0,2})*\/)*[a-z]+(?:[_-][a-z]+)*\.[a-z\d]{1,7}$|^\.\/[a-z/_-]+$/;
const API_PATH = /^(?:\/(?:v\d\w{0,6}|api|openai|anthropic|graphql|rest|mcp|sse))*\/?$/;

const isExistingPath = (value: string): boolean =>
  value.split(delimiter).some((path) => path.length > 1 && isAbsolute(path) && existsSync(path));

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A URL's host is harmless, and a `blocked` line needs it. The rest may be the credential, as in a webhook. */
function secretsInUrl({ username, password, pathname, searchParams, protocol }: URL): string[] {
  const credential = password || username;
  const path = protocol.startsWith('http') && !API_PATH.test(pathname) ? [pathname.slice(1)] : [];
  const rest = [...path, ...searchParams.values()].filter(({ length }) => length >= SHORTEST.unnamed);
  return [credential, decoded(credential), ...rest].filter(({ length }) => length >= SHORTEST.named);
}

function isHarmless(name: string, value: string): boolean {
  if (isExistingPath(value)) return true;
  if (PASSWORD_NAME.test(name)) return value.length < SHORTEST.named || /^(?:true|false)$/i.test(value);
  if (FLAG_OR_NUMBER.test(value)) return true;
  if (CREDENTIAL_NAME.test(name)) return value.length < SHORTEST.named;
  return value.length < SHORTEST.unnamed || PLAIN_PATH.test(value) || (SETTING_NAME.test(name) && WORDS.test(value));
}

/** A value may hold several secrets that show up apart: a list of keys, the lines of a PEM file, fields of JSON. */
function piecesOf(value: string): string[] {
  const fields = leavesOf(parseJson(value)).map(String);
  return [value, ...fields]
    .flatMap((text) => text.split(/[\s,;"']+/))
    .flatMap((piece) => [piece, piece.replace(/^\w+=/, '')])
    .filter((piece) => piece.length >= SHORTEST.piece && /\d|[a-z][A-Z]|[A-Z]{4}/.test(piece));
}

export function noteVariable(name: string, given: string | undefined): void {
  const value = given?.trim() ?? '';
  if (/^[a-z][\w+.-]*:\/\/\S+$/i.test(value) && URL.canParse(value))
    secretsInUrl(new URL(value)).forEach(rememberSecret);
  else if (!isHarmless(name, value)) [value, ...piecesOf(value)].forEach(rememberSecret);
}

/** Learns the secrets in the environment and in each folder's `.env` files. */
export function collectSecrets(folders: readonly string[]): void {
  const sources: object[] = [process.env];
  for (const folder of new Set(folders)) {
    const files = readdirSync(folder, { withFileTypes: true }).filter(
      (file) => /^\.env|\.env$|^\.dev\.vars/.test(file.name) && !file.isDirectory(),
    );
    for (const { name } of files) {
      try {
        sources.push(parseEnv(new TextDecoder().decode(readFileSync(join(folder, name)))));
      } catch {
        // What loopcheck cannot read, the loop cannot read either.
      }
    }
  }
  for (const source of sources) for (const [name, value] of Object.entries(source)) noteVariable(name, value);
}

/** A timeline shows a request's path without its host, where its form would no longer give a credential away. */
export function noteSecretAddress({ origin, pathname }: URL): void {
  const maskedFrom = maskByShape(origin + pathname).indexOf(MASK);
  const secret = maskedFrom < 0 ? '' : (origin + pathname).slice(maskedFrom);
  if (secret.length >= SHORTEST.unnamed) rememberSecret(secret);
}

/** Most headers are plain, so here the name decides. */
export function noteSecretHeaders(headers: Headers, url: URL): void {
  for (const [name, value] of [...headers, ...url.searchParams]) {
    const isSecret = (PASSWORD_NAME.test(name) || CREDENTIAL_NAME.test(name)) && !/idempoten|keyword/i.test(name);
    const secret = value.replace(/^(?:bearer|basic) /i, '');
    if (isSecret && secret.length >= SHORTEST.unnamed) rememberSecret(secret);
  }
}
