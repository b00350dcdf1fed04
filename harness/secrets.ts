import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';

const DUMMY_KEY = 'loopcheck-dummy-key';
/** Shorter values are flags and names, and masking them would mangle reports. */
const SHORTEST_SECRET = 8;
const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|session|dsn|signature/i;

const keysOf = (providers: string): string[] => providers.split(' ').map((provider) => `${provider}_API_KEY`);
const ALWAYS_SET = keysOf(
  'OPENAI ANTHROPIC GEMINI GOOGLE GOOGLE_GENAI GOOGLE_GENERATIVE_AI OPENROUTER GROQ DEEPSEEK MISTRAL XAI TOGETHER',
);
/** Setting one of these would switch some libraries to another provider. */
const REPLACED_IF_SET = [
  ...keysOf('AZURE AZURE_OPENAI AI_GATEWAY COHERE FIREWORKS PERPLEXITY CEREBRAS'),
  'ANTHROPIC_AUTH_TOKEN',
  'OPENAI_ADMIN_KEY',
  'OPENAI_KEY',
];
const PROVIDER_KEYS = new Set([...ALWAYS_SET, ...REPLACED_IF_SET]);

const secrets = new Set<string>();

function noteSecret(name: string, value: string | undefined): void {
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

/** Replaces provider keys with dummies, also any that the loop loads from a `.env` file later. */
export function installDummyKeys(scratch: string): void {
  const { env } = process;
  for (const name of PROVIDER_KEYS) if (ALWAYS_SET.includes(name) || env[name]) env[name] = DUMMY_KEY;
  // Without credentials, Google's auth library would ask the cloud metadata server.
  env.GOOGLE_APPLICATION_CREDENTIALS = join(scratch, 'google-credentials.json');
  const credentials = {
    type: 'authorized_user',
    client_id: 'loopcheck',
    client_secret: DUMMY_KEY,
    refresh_token: DUMMY_KEY,
  };
  writeFileSync(env.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify(credentials));
  const set = (name: string | symbol, value: unknown): boolean => {
    noteSecret(String(name), String(value));
    return Reflect.set(env, name, PROVIDER_KEYS.has(name as string) ? DUMMY_KEY : value);
  };
  process.env = new Proxy(env, { set: (_env, name, value) => set(name, value) });
  const loadEnvFile = process.loadEnvFile.bind(process);
  process.loadEnvFile = (path) => {
    loadEnvFile(path);
    for (const [name, value] of Object.entries(env)) set(name, value);
  };
}
