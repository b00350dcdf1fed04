import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DUMMY_KEY } from '../../../secrets/mask.js';
import { noteVariable } from '../../../secrets/sources.js';
import { callingFile, isUserFile } from '../frames.js';

// Each cloud's SDK walks a chain of places that may hold a credential, ending at files in the home folder, a command
// line tool and the metadata server. A dummy in the first place ends the walk there.

type Variables = Readonly<Record<string, string>>;

const dummies = (names: string, suffix = ''): Variables =>
  Object.fromEntries(names.split(' ').map((name) => [name + suffix, DUMMY_KEY]));

const PROVIDER_KEYS = dummies(
  'OPENAI ANTHROPIC GEMINI GOOGLE GOOGLE_GENAI GOOGLE_GENERATIVE_AI OPENROUTER GROQ DEEPSEEK MISTRAL XAI TOGETHER CO COHERE',
  '_API_KEY',
);
const NO_TENANT = '00000000-0000-0000-0000-000000000000';
/** Setting one of these would switch some applications to another provider, so only an SDK that asks gets it. */
const GIVEN_TO_SDKS: Variables = {
  ...dummies('AZURE AZURE_OPENAI AI_GATEWAY', '_API_KEY'),
  AZURE_CLIENT_SECRET: DUMMY_KEY,
  AZURE_CLIENT_ID: NO_TENANT,
  AZURE_TENANT_ID: NO_TENANT,
};
const REPLACED_IF_SET: Variables = {
  ...GIVEN_TO_SDKS,
  ...dummies('FIREWORKS PERPLEXITY CEREBRAS OLLAMA', '_API_KEY'),
  ...dummies('ANTHROPIC_AUTH_TOKEN OPENAI_ADMIN_KEY OPENAI_KEY AWS_BEARER_TOKEN_BEDROCK VERCEL_OIDC_TOKEN'),
};
/** These outrank the dummies, or lead to a real credential. */
const REMOVED =
  /^(?:AWS_(?:(?:DEFAULT_)?PROFILE|(?:SESSION|SECURITY)_TOKEN|CREDENTIAL_EXPIRATION|CONTAINER_\w+|WEB_IDENTITY_TOKEN_FILE|ROLE_\w+)|AZURE_(?:CLIENT_CERTIFICATE_\w+|FEDERATED_TOKEN_FILE|USERNAME|PASSWORD|TOKEN_CREDENTIALS)|(?:IDENTITY|MSI)_(?:ENDPOINT|HEADER|SECRET)|ANTHROPIC_(?:PROFILE|IDENTITY_TOKEN\w*)|CLOUDSDK_AUTH_\w+|google_application_credentials)$/;

function givenToSdk(name: string): string | undefined {
  if (!Object.hasOwn(GIVEN_TO_SDKS, name) || isUserFile(callingFile())) return undefined;
  // A client for OpenAI may take Azure's key as a sign to go there, so only one that is made for Azure gets it.
  return name === 'AZURE_OPENAI_API_KEY' && !/azure/i.test(new Error().stack ?? '') ? undefined : GIVEN_TO_SDKS[name];
}

/** The clouds' variables that are always set, with the files that they name. */
function cloudVariables(scratch: string): Variables {
  const file = (name: string, content: string): string => {
    writeFileSync(join(scratch, name), content);
    return join(scratch, name);
  };
  const google = {
    type: 'authorized_user',
    client_id: 'loopcheck',
    client_secret: DUMMY_KEY,
    refresh_token: DUMMY_KEY,
  };
  return {
    ...dummies('AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY'),
    AWS_CONFIG_FILE: file('aws-config', ''),
    AWS_SHARED_CREDENTIALS_FILE: file('aws-credentials', ''),
    AWS_EC2_METADATA_DISABLED: 'true',
    GOOGLE_APPLICATION_CREDENTIALS: file('google-credentials.json', JSON.stringify(google)),
    METADATA_SERVER_DETECTION: 'none',
  };
}

/**
 * Puts dummies in place of provider keys and cloud credentials, also of those that the loop loads from a `.env` file
 * later. `ownNames` are in the loop file's `env`: a cloud credential there is for an emulator, and stays.
 */
export function installDummyCredentials(scratch: string, ownNames: readonly string[]): void {
  const { env } = process;
  const cloud = Object.entries(cloudVariables(scratch)).filter(([name]) => !ownNames.includes(name));
  const always = { ...PROVIDER_KEYS, ...Object.fromEntries(cloud) };
  const replacements = new Map(Object.entries({ ...always, ...REPLACED_IF_SET }));
  const set = (name: string, value: unknown): boolean => {
    if (REMOVED.test(name) && !ownNames.includes(name)) return Reflect.deleteProperty(env, name);
    return Reflect.set(env, name, value === '' && name in REPLACED_IF_SET ? '' : (replacements.get(name) ?? value));
  };
  const replaceAll = (): void => Object.entries(env).forEach(([name, value]) => set(name, value));
  Object.assign(env, always);
  replaceAll();
  // Without these, the SDKs would ask the metadata server.
  env.AWS_REGION ||= env.AWS_DEFAULT_REGION || 'us-east-1';
  env.GCLOUD_PROJECT ??= env.GOOGLE_CLOUD_PROJECT ?? 'loopcheck';
  process.env = new Proxy(env, {
    get: (_env, name) => env[name as string] ?? givenToSdk(name as string),
    set(_env, name, value) {
      noteVariable(String(name), String(value));
      return set(String(name), value);
    },
  });
  const loadEnvFile = process.loadEnvFile.bind(process);
  process.loadEnvFile = (path) => {
    const before = { ...env };
    loadEnvFile(path);
    for (const [name, value] of Object.entries(env)) if (value !== before[name]) noteVariable(name, value);
    replaceAll();
  };
}
