import { execFile } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/runner/cli.js');

/** Whether progress shows depends on how busy the machine is. */
const withoutProgress = (text) => text.replace(/^\d+% .*\n/gm, '');

const folders = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A user's project in a folder with a space in its name, with loopcheck and this package's SDKs installed. */
export function project(files = {}) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'my project ')));
  folders.push(cwd);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/loopcheck'));
  for (const name of readdirSync(join(ROOT, 'node_modules'))) {
    if (!name.startsWith('.')) symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  }
  const write = (name, content) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  };
  for (const [name, content] of Object.entries({ 'package.json': '{"type":"module"}', ...files })) write(name, content);
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  const node = (args, env = {}) =>
    new Promise((resolve) => {
      const inherited = Object.entries(process.env).filter(([name]) => !/^(?:VITEST|CI$|FORCE_COLOR)/.test(name));
      execFile(
        process.execPath,
        args,
        { cwd, env: { ...Object.fromEntries(inherited), NO_COLOR: '1', ...env } },
        (error, stdout, stderr) => resolve({ code: error?.code ?? 0, out: stdout + withoutProgress(stderr) }),
      );
    });
  const cli = (args, env = {}) => node([CLI, ...args], env);
  /** Runs a short search, and adds the first loop of its JSON report. */
  const run = async (args = [], env = {}) => {
    const ran = await cli(['run', '--seed', '1', '--runs', '120', '--json', 'report.json', ...args], env);
    const [loop] = JSON.parse(read('report.json')).loops;
    return { ...ran, ...loop, signatures: loop.failures.map(({ signature }) => signature) };
  };
  return { cwd, write, read, node, cli, run };
}

/** The import of a sound loop on plain `fetch`, whose parts a test can replace. */
export const KIT = `import { agent, guarded, LIMITS, request, sleep, SOUND, streamed, TOOLS, within } from ${JSON.stringify(join(ROOT, 'fixtures/properties/kit.ts'))};`;

/** A project whose one loop file is the kit's sound loop, with `fields` laid over it and `prelude` before it. */
export function kitProject(fields, prelude = '', files = {}) {
  const loop = `${KIT}\n${prelude}\nexport default { limits: LIMITS, tools: TOOLS, run: agent(), ${fields} };\n`;
  return project({ 'agent.loop.ts': loop, ...files });
}
