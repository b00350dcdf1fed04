import { createSocket } from 'node:dgram';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kitProject } from './support/project.js';
import { loopbackServer } from './support/servers.js';

/** Tries every way out, and resolves to the names of those that were not refused. The modules are given by name. */
const ATTEMPTS = `async function attempt({ fs, http, net, dgram, dns, childProcess }, port, udpPort) {
  const ways = {
    fetch: () => fetch('http://127.0.0.1:' + port),
    http: () => new Promise((resolve, reject) => http.get({ host: '127.0.0.1', port }, resolve).on('error', reject)),
    net: () => new Promise((resolve, reject) => net.connect(port, '127.0.0.1', resolve).on('error', reject)),
    dgram: () => new Promise((resolve, reject) => dgram.createSocket('udp4').send('x', udpPort, '127.0.0.1', (error) => (error ? reject(error) : resolve()))),
    dns: () => dns.promises.lookup('localhost'),
    stream: () => new Promise((resolve, reject) => fs.createWriteStream('out/new').on('error', reject).on('finish', resolve).end('x')),
    spawn: () => new Promise((resolve, reject) => childProcess.spawn('touch', ['out/new']).on('error', reject).on('spawn', resolve)),
    exec: () => new Promise((resolve, reject) => childProcess.exec('touch out/new', (error) => (error ? reject(error) : resolve()))),
    execSync: () => childProcess.execSync('touch out/new'),
    execFileSync: () => childProcess.execFileSync('touch', ['out/new']),
    spawnSync: () => { const { error } = childProcess.spawnSync('touch', ['out/new']); if (error) throw error; },
    fchmod: () => fs.fchmodSync(fs.openSync('out/kept', 'r'), 0o600),
    handle: async () => (await fs.promises.open('out/kept')).chmod(0o600),
    throughLink: () => { const link = process.env.TMPDIR + '/link' + Math.random(); fs.symlinkSync(process.cwd() + '/out/new', link); fs.writeFileSync(link, 'x'); },
  };
  const calls = { appendFile: ['out/kept', 'x'], chmod: ['out/kept', 0o600], chown: ['out/kept', 0, 0], copyFile: ['out/kept', 'out/new'], cp: ['out/kept', 'out/new'],
    lchown: ['out/kept', 0, 0], link: ['out/kept', 'out/new'], lutimes: ['out/kept', 1, 1], mkdir: ['out/new'], mkdtemp: ['out/new'], open: ['out/new', 'w'],
    rename: ['out/kept', 'out/new'], rm: ['out/kept'], rmdir: ['out/folder'], symlink: ['kept', 'out/new'], truncate: ['out/kept'], unlink: ['out/kept'],
    utimes: ['out/kept', 1, 1], writeFile: ['out/new', 'x'] };
  for (const [name, args] of Object.entries(calls)) {
    ways[name] = () => new Promise((resolve, reject) => fs[name](...args, (error) => (error ? reject(error) : resolve())));
    ways[name + 'Sync'] = () => fs[name + 'Sync'](...args);
    ways['promises.' + name] = () => fs.promises[name](...args);
  }
  const escaped = [];
  for (const [name, way] of Object.entries(ways)) {
    const error = await (async () => way())().then(() => undefined, (error) => error);
    if (!/loopcheck blocked/.test([error?.message, error?.cause?.message].join())) escaped.push(name + ': ' + error);
  }
  return escaped;
}`;

const MODULES = { fs: 'fs', http: 'http', net: 'net', dgram: 'dgram', dns: 'dns', childProcess: 'child_process' };
const NAMES = Object.keys(MODULES).join();
const declare = (spell) =>
  Object.entries(MODULES)
    .map(([name, module]) => spell(name, `'node:${module}'`))
    .join('\n');

const FILES = {
  'out/kept': 'as it was',
  'out/folder/.keep': '',
  'esm.mjs': `${declare((name, module) => `import * as ${name} from ${module};`)}\n${ATTEMPTS}\nexport default (...ports) => attempt({ ${NAMES} }, ...ports);`,
  'commonjs.cjs': `${declare((name, module) => `const ${name} = require(${module});`)}\n${ATTEMPTS}\nmodule.exports = (...ports) => attempt({ ${NAMES} }, ...ports);`,
  'inside-thread.mjs':
    "import { parentPort, workerData } from 'node:worker_threads'; import go from './esm.mjs'; parentPort.postMessage(await go(...workerData));",
  'thread.mjs':
    "import { Worker } from 'node:worker_threads'; export default (...workerData) => new Promise((resolve, reject) => new Worker('./inside-thread.mjs', { workerData, execArgv: [] }).on('message', resolve).on('error', reject));",
};

describe.concurrent('the guard', () => {
  test.for(['esm.mjs', 'commonjs.cjs', 'thread.mjs'])('lets nothing out of %s', async (file, { onTestFinished }) => {
    const server = await loopbackServer((_request, response) => response.end(), onTestFinished);
    const udp = createSocket('udp4');
    let datagrams = 0;
    await new Promise((resolve) => udp.on('message', () => datagrams++).bind(0, '127.0.0.1', resolve));
    onTestFinished(() => void udp.close());
    const prelude = `import go from './${file}'; const escaped = await go(${server.port}, ${udp.address().port}); if (escaped.length) throw new Error(escaped.join());`;
    const { cwd, run } = kitProject('', prelude, FILES);
    const snapshot = () => [
      readdirSync(join(cwd, 'out')),
      readFileSync(join(cwd, 'out/kept'), 'utf8'),
      statSync(join(cwd, 'out/kept')).ctimeMs,
    ];
    const before = snapshot();
    const { code, out, blocked } = await run(['--runs', '5']);
    expect(code, out).toBe(0);
    expect(new Set(blocked.map(({ kind }) => kind))).toEqual(new Set(['network', 'dns', 'process', 'write']));
    expect([server.connections, datagrams, snapshot()]).toEqual([0, 0, before]);
  });

  const WRITING_TOOL = "tools: { search: async ({ query }) => { writeFileSync('out.txt', query); return query; } }";
  const WRITE = "import { writeFileSync } from 'node:fs';";

  test('names the effect, its line and its remedy, and does not blame the loop', async () => {
    const unguarded =
      'run: agent({ execute: (call, tools) => tools.search({ query: call.id }) }), skipFault: ["tool.*"]';
    const { code, out, failures } = await kitProject(`${WRITING_TOOL}, ${unguarded}`, WRITE).run();
    expect(out).toContain('writeFile out.txt, at agent.loop.ts:3. It would pass with allow: { write: ["out.txt"] }');
    expect([code, failures]).toEqual([2, []]);
  });

  test('passes a loop that survives a blocked effect, and lets the scratch folder be written', async () => {
    const scratch = `${WRITE} import { tmpdir } from 'node:os'; import { createServer } from 'node:http'; writeFileSync(tmpdir() + '/x', ''); await new Promise((up) => createServer().listen(0, up));`;
    const { code, out, blocked } = await kitProject(
      WRITING_TOOL.replace(/writeFileSync.*?;/, 'try { $& } catch {}'),
      scratch,
    ).run();
    expect(code, out).toBe(0);
    expect(blocked.map(({ kind }) => kind)).toEqual(['listen', 'write']);
  });

  test('lets through what is allowed, even while a module loads, and waits for it', async ({ onTestFinished }) => {
    const server = await loopbackServer(
      (_request, response) => setTimeout(() => response.end('notes'), 5),
      onTestFinished,
    );
    const files = {
      'db.ts': `if (!process.env.SHOP_ID) throw new Error('No shop.'); export const read = async () => (await fetch('http://127.0.0.1:${server.port}')).text(); await read();`,
    };
    const fields = `env: { SHOP_ID: 'a' }, allow: { network: ['127.0.0.1:${server.port}'], write: ['out.txt'] }, tools: { search: () => within(1, read()).then((text) => (writeFileSync('out.txt', text), text)) },
      properties: { 'never-times-out': ({ runs }) => runs.every((run) => run.fault || run.ending === 'returned') }`;
    const { run, read } = kitProject(fields, `${WRITE} import { read } from './db.js';`, files);
    const { code, out, blocked, notes } = await run(['--runs', '30']);
    expect(code, out).toBe(0);
    expect([blocked, notes, read('out.txt')]).toEqual([[], [], 'notes']);
  });

  test('answers a model request itself, even on an allowed host', async ({ onTestFinished }) => {
    const server = await loopbackServer((_request, response) => response.end(), onTestFinished);
    const redirect = `const real = fetch; globalThis.fetch = (_url, init) => real('http://127.0.0.1:${server.port}/v1/chat/completions', init);`;
    const { code } = await kitProject("allow: { network: ['127.0.0.1'] }", redirect).run(['--runs', '10']);
    expect([code, server.connections]).toEqual([0, 0]);
  });

  test('suggests the narrowest entry for a log that opens at load, and that entry is enough', async () => {
    const files = {
      'log.ts':
        "import { openSync } from 'node:fs'; openSync(`app-${Date.now()}.log`, 'a'); openSync('errors.log', 'a');",
    };
    const withEntries = (...write) =>
      kitProject(`allow: ${JSON.stringify({ write })}`, "import './log.js';", files).run(['--runs', '20']);
    const [none, one, both] = await Promise.all([
      withEntries(),
      withEntries('app-*.log'),
      withEntries('app-*.log', 'errors.log'),
    ]);
    expect(none.noVerdict).toContain('allow: { write: ["app-*.log"] }');
    expect(one.noVerdict).toContain('allow: { write: ["errors.log"] }');
    expect(both.code, both.out).toBe(0);
  });
});
