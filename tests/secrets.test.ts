import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clip, redact } from '../harness/secrets/mask.js';
import { noteVariable } from '../harness/secrets/sources.js';
import { kitProject } from './support/project.js';

// Joined here, so that a scanner does not take these made-up keys for real ones.
const key = (...parts) => parts.join('');

describe('an environment value', () => {
  test.for([
    ['DB_PASS', 'hunter2'],
    ['MYSQL_PWD', 'swordfish'],
    ['GITHUB_PAT', 'plainwords'],
    ['AWS_SECRET_ACCESS_KEY', '/wJalr/plain/looking/path'],
    ['SOMETHING_NEW', 'correct horse battery'],
    ['CARD_PIN', '4711'],
    ['SERVICE_ACCOUNT', '{"id":"a","private":"first-half-1234\\nsecond-half-5678"}', 'second-half-5678'],
    ['DATABASE_URL', 'postgres://app:p%40ss!@db/app', 'p@ss!'],
    ['ALERTS', 'https://ntfy.example/my-private-topic', 'my-private-topic'],
  ])('is masked: %s', ([name, value, part = value]) => {
    noteVariable(name, value);
    expect(redact(`It was ${part}.`)).toBe('It was [secret].');
  });

  test.for([
    ['NODE_ENV', 'production'],
    ['OPENAI_MODEL', 'gpt-4.1-mini'],
    ['MAX_TOKENS', '4096'],
    ['AUTH_ENABLED', 'false'],
    ['PWD', process.cwd()],
    ['LOG_FILE', './logs/app.log'],
    ['OPENAI_BASE_URL', 'https://gateway.example/openai/v1'],
  ])('is shown where it is plainly harmless: %s', ([name, value]) => {
    noteVariable(name, value);
    expect(redact(value)).toBe(value);
  });
});

describe('text from anywhere', () => {
  test.for([
    ['redis://:letmein@cache:6379', 'redis://:[secret]@cache:6379'],
    ['mysql://root:a@b@db/app', 'mysql://root:[secret]@db/app'],
    ['POST https://hooks.slack.com/services/T01/B02/abcdef', 'POST https://hooks.slack.com/services/[secret]'],
    ['https://discord.com/api/webhooks/123/abc', 'https://discord.com/api/webhooks/[secret]'],
    ['https://api.telegram.org/bot1234:AAHdqTcvCH1vGWJxfSeo/send', 'https://api.telegram.org/[secret]'],
    ['/v1/search?q=a&api_key=opensesame&n=1', '/v1/search?q=a&api_key=[secret]&n=1'],
    ['connect({ password: "tiger1" })', 'connect({ password: "[secret]" })'],
    [key('gh', 'p_', 'abcdefghijklmnop1234'), '[secret]'],
    [key('got ', 'kD8sLq2ZxV0bN7mP', 'wE4rT9yU1iO3aS6f'), 'got [secret]'],
  ])('is masked by its form: %s', ([text, masked]) => expect(redact(text)).toBe(masked));

  test.for([
    'getUserByIdV2WithPermissions is not a function',
    'POST https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:streamGenerateContent',
    'request 3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59 for call_0000001a',
    'at src/components/ChatWindow/MessageList2/index.ts',
    'const token = await getToken();',
  ])('is left alone: %s', (text) => expect(redact(text)).toBe(text));

  test('never shows a part of a secret where it is cut', () => {
    noteVariable('SOME_SECRET', 'qqqqqqqqqqqqqqqq');
    fc.assert(
      fc.property(
        fc.nat(40),
        fc.nat(60),
        (before, length) => !clip(`${' '.repeat(before)}qqqqqqqqqqqqqqqq`, length).includes('q'),
      ),
      { seed: 1 },
    );
  });
});

test.concurrent('no secret reaches the terminal, a report or a saved failure', async () => {
  const prelude = `import { readFileSync } from 'node:fs'; import { http, HttpResponse } from 'msw'; process.loadEnvFile();
    process.env.GEMINI_API_KEY = /GEMINI_API_KEY=(.*)/.exec(readFileSync('.env', 'utf8'))[1];
    const header = ['sk', 'PLANTED', 'header'].join('-'); const real = fetch; globalThis.fetch = (url, init) => real(url, { ...init, headers: { authorization: 'Bearer ' + header } });
    const { env } = process; const HOOK = 'https://chat.example/hooks/PLANTED-in-code';
    const secrets = () => [env.OPENAI_API_KEY, env.GEMINI_API_KEY, env.DB_PASS, env.GITHUB_PAT, env.OLD_AWS, env.DATABASE_URL, header].join(' ');
    await fetch(env.ALERTS, { method: 'POST' }).catch(() => {});`;
  const fields = `args: { search: { query: env.DB_PASS } }, handlers: [http.post(HOOK, () => HttpResponse.json({}))],
    run: agent({ history: () => [{ role: 'user', content: secrets() }], execute: (...given) => guarded(() => fetch(HOOK, { method: 'POST' })).then(() => SOUND.execute(...given)),
      atCap() { console.log(secrets()); throw new Error('postgres://app:PLANTED-code@db/app ' + secrets()); } })`;
  const dotEnv = `GEMINI_API_KEY=AIza-PLANTED-file\nDB_PASS=PLANTED\nOLD_AWS="/PLANTED/aws"\nALERTS=https://alerts.example/PLANTED-topic
DATABASE_URL=postgres://app:PLANTED-password@localhost/app\n`;
  const { cwd, run, read } = kitProject(fields, prelude, { '.env': dotEnv });
  const { out, failures } = await run(['--runs', '20', '--html', '.loopcheck/a.html', '--junit', '.loopcheck/a.xml'], {
    OPENAI_API_KEY: 'sk-PLANTED-env',
    GITHUB_PAT: 'aPLANTEDpat',
  });
  const stored = readdirSync(join(cwd, '.loopcheck'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
  expect(failures[0].message, out).toContain('app:[secret]@db/app loopcheck-dummy-key loopcheck-dummy-key [secret]');
  expect(out).toContain('handlers: [http.post("https://alerts.example/*", …)]');
  expect(stored.length).toBeGreaterThan(3);
  expect([out, read('report.json'), ...stored].join()).not.toContain('PLANTED');
});

test.concurrent('cloud credentials are dummies, also after a .env file has overridden them', async () => {
  const check = `import assert from 'node:assert'; import { readFileSync } from 'node:fs';
    const { env } = process;
    Object.assign(env, { AWS_PROFILE: 'real', AWS_SECRET_ACCESS_KEY: 'real', GOOGLE_APPLICATION_CREDENTIALS: 'real', AZURE_CLIENT_SECRET: 'real' });
    assert.deepEqual(Object.keys(env).filter((name) => env[name] === 'real'), []);
    assert.deepEqual([env.AWS_ACCESS_KEY_ID, env.AWS_EC2_METADATA_DISABLED, env.AWS_REGION], ['for-the-emulator', 'true', 'eu-west-1']);
    assert.equal(readFileSync(env.AWS_CONFIG_FILE, 'utf8') + readFileSync(env.AWS_SHARED_CREDENTIALS_FILE, 'utf8'), '');`;
  const names =
    'AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN AWS_CONFIG_FILE AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_WEB_IDENTITY_TOKEN_FILE AWS_BEARER_TOKEN_BEDROCK AZURE_FEDERATED_TOKEN_FILE VERCEL_OIDC_TOKEN';
  const env = {
    ...Object.fromEntries(names.split(' ').map((name) => [name, 'real'])),
    AWS_REGION: '',
    AWS_DEFAULT_REGION: 'eu-west-1',
  };
  const { code, out } = await kitProject("env: { AWS_ACCESS_KEY_ID: 'for-the-emulator' }", "import './check.mjs';", {
    'check.mjs': check,
  }).run(['--runs', '20'], env);
  expect(code, out).toBe(0);
});
