import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DUMMY_KEY, noteSecret } from '../secrets.js';
import { callingFile, isUserFile } from '../trace/frames.js';

const keysOf = (providers: string): string[] => providers.split(' ').map((provider) => `${provider}_API_KEY`);
const ALWAYS_SET = keysOf(
  'OPENAI ANTHROPIC GEMINI GOOGLE GOOGLE_GENAI GOOGLE_GENERATIVE_AI OPENROUTER GROQ DEEPSEEK MISTRAL XAI TOGETHER',
);
/** Setting one of these would switch some applications to another provider. */
const REPLACED_IF_SET = [
  ...keysOf('AZURE AZURE_OPENAI AI_GATEWAY COHERE FIREWORKS PERPLEXITY CEREBRAS'),
  'ANTHROPIC_AUTH_TOKEN',
  'OPENAI_ADMIN_KEY',
  'OPENAI_KEY',
];
const PROVIDER_KEYS = new Set([...ALWAYS_SET, ...REPLACED_IF_SET]);

/** Replaces provider keys with dummies, also any that the loop loads from a `.env` file later. */
export function installDummyKeys(scratch: string): void {
  const { env } = process;
  for (const name of PROVIDER_KEYS) if (ALWAYS_SET.includes(name) || env[name]) env[name] = DUMMY_KEY;
  // Without credentials and a project, Google's auth library would ask the cloud metadata server.
  env.METADATA_SERVER_DETECTION = 'none';
  env.GCLOUD_PROJECT ??= env.GOOGLE_CLOUD_PROJECT ?? 'loopcheck';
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
  // An SDK that asks for such a key has been told to use that provider, so it gets one.
  const get = (name: string): unknown =>
    env[name] ??
    (PROVIDER_KEYS.has(name) && name.startsWith('AZURE') && !isUserFile(callingFile()) ? DUMMY_KEY : undefined);
  process.env = new Proxy(env, {
    get: (_env, name) => get(name as string),
    set: (_env, name, value) => set(name, value),
  });
  const loadEnvFile = process.loadEnvFile.bind(process);
  process.loadEnvFile = (path) => {
    loadEnvFile(path);
    for (const [name, value] of Object.entries(env)) set(name, value);
  };
}
