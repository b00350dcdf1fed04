import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, project, ROOT } from './project.js';

export const page = (name) => readFileSync(join(ROOT, name), 'utf8');

/** A page's code blocks, each with the `key=value` words after its language. */
export function blocksOf(name) {
  return [...page(name).matchAll(/^```(\w+)(.*)\n([^]*?)^```/gm)].map(([, language, words, code]) => {
    const meta = Object.fromEntries(
      [...words.matchAll(/(\w+)=(?:"([^"]*)"|(\S+))/g)].map(([, key, quoted, bare]) => [key, quoted ?? bare]),
    );
    return { language, code, ...meta };
  });
}

/** Does as a page says, apart from installing. Each `text` block must be in what the last command printed. */
export async function follow(name) {
  const { cwd, read, write } = project();
  mkdirSync(join(cwd, 'node_modules/.bin'));
  symlinkSync(CLI, join(cwd, 'node_modules/.bin/loopcheck'));
  symlinkSync(join(ROOT, 'node_modules/vitest/vitest.mjs'), join(cwd, 'node_modules/.bin/vitest'));
  const squash = (text) => text.replace(/ +/g, ' ').trim();
  let printed = '';
  for (const { language, code, file, replace, from, exit = 0 } of blocksOf(name)) {
    if (file && existsSync(join(cwd, file))) expect(read(file).replace('// limits', 'limits')).toBe(code);
    if (file) write(file, code);
    if (replace) write(replace, read(replace).slice(0, read(replace).indexOf(from)) + code);
    if (language === 'text')
      for (const line of code.trim().split('\n')) expect(squash(printed)).toContain(squash(line));
    if (language !== 'sh' || /^(?:npm|git) /m.test(code)) continue;
    const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, NO_COLOR: '1', CI: 'true' };
    const status = await new Promise((resolve) =>
      execFile(
        'sh',
        ['-ec', code.replaceAll('npx ', '')],
        { cwd, env },
        (error, stdout, stderr) => ((printed = stdout + stderr), resolve(error?.code ?? 0)),
      ),
    );
    expect(status, `${code}\n${printed}`).toBe(Number(exit));
  }
}
