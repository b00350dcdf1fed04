import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';

export const DUMMY_KEY = 'loopcheck-dummy-key';
/** Shorter values are flags and names, and masking them would mangle reports. */
const SHORTEST_SECRET = 8;
const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|session|dsn|signature/i;

const secrets = new Set<string>();

export function noteSecret(name: string, value: string | undefined): void {
  const password = /:\/\/[^/:@]*:([^@/]+)@/.exec(value ?? '')?.[1];
  const secret = password ?? (SECRET_NAME.test(name) && !value?.startsWith('/') ? value : undefined);
  if (secret && secret.length >= SHORTEST_SECRET && secret !== DUMMY_KEY)
    secrets.add(secret).add(JSON.stringify(secret).slice(1, -1)).add(encodeURIComponent(secret));
}

/** Learns the secrets in the environment and in each folder's `.env` files. */
export function collectSecrets(folders: readonly string[]): void {
  const sources: object[] = [process.env];
  for (const folder of new Set(folders)) {
    const files = readdirSync(folder, { withFileTypes: true }).filter(
      (file) => file.name.startsWith('.env') && !file.isDirectory(),
    );
    for (const { name } of files) {
      try {
        sources.push(parseEnv(new TextDecoder().decode(readFileSync(join(folder, name)))));
      } catch {
        // What loopcheck cannot read, the loop cannot read either.
      }
    }
  }
  for (const source of sources) for (const [name, value] of Object.entries(source)) noteSecret(name, value);
}

export function noteSecretHeaders(headers: Headers, url: URL): void {
  for (const [name, value] of [...headers, ...url.searchParams])
    if (!/idempoten/i.test(name)) noteSecret(name, value.replace(/^(?:bearer|basic) /i, ''));
}

export function redact(text: string): string {
  let clean = text;
  for (const secret of secrets) clean = clean.replaceAll(secret, '[secret]');
  return clean;
}

/** Text cut to length. Secrets go first, since half of one would no longer be recognised. */
export function clip(text: string, length: number): string {
  const clean = redact(text.slice(0, length + 4096));
  return clean.length > length ? `${clean.slice(0, length).toWellFormed()}…` : clean;
}
