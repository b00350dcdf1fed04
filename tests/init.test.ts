import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { CLI, project } from './support/project.js';

const CLASS = `import OpenAI from 'openai'; import { getOrder } from './orders.js';
  export class Support {
    constructor(private client = new OpenAI()) {}
    async chat(userId: string, message: string) {
      const tools = [{ type: 'function', function: { name: 'get_order', parameters: { type: 'object' } } }];
      const [call] = (await this.client.chat.completions.create({ model: 'gpt-5', messages: [{ role: 'user', content: message }], tools })).choices[0].message.tool_calls ?? [];
      return call ? getOrder() : 'Hello.';
    }
  }`;

test.concurrent('init finds a class and its tool in another file, and never overwrites', async () => {
  const { cli, run, read, write } = project({
    'src/support.ts': CLASS,
    'src/orders.ts': "export const getOrder = async () => 'An order';",
  });
  expect((await cli(['init', '--ci'])).out).toContain('Found Support in src/support.ts, on openai.');
  expect(read('agent.loop.ts')).toContain('run: ({ prompt }) => new Support().chat("id-1", prompt),');
  expect((await run()).signatures).toContain('terminates | hung-on-tool | src/support.ts#chat');

  for (const file of ['agent.loop.ts', '.github/workflows/loopcheck.yml']) write(file, 'mine');
  expect((await cli(['init', '--ci'])).code).toBe(0);
  expect([read('agent.loop.ts'), read('.github/workflows/loopcheck.yml')]).toEqual(['mine', 'mine']);
});

test.concurrent('init says what to do where there is no agent', async () => {
  expect(await project().cli(['init'])).toEqual({
    code: 2,
    out: expect.stringContaining('write agent.loop.ts by hand'),
  });
});

test.concurrent(
  "init --ci in a workspace's package writes the workflow at the root, for the root's lockfile",
  async () => {
    const { cwd, read } = project({ '.git/HEAD': '', 'pnpm-lock.yaml': '', 'apps/my bot/agent.loop.ts': 'mine' });
    await promisify(execFile)(process.execPath, [CLI, 'init', '--ci'], { cwd: join(cwd, 'apps/my bot') });
    const workflow = read('.github/workflows/loopcheck.yml');
    expect(workflow).toMatch(
      /pnpm install --frozen-lockfile\n +- run: pnpm exec loopcheck run.*\n +working-directory: "apps\/my bot"/,
    );
    expect(workflow).toMatch(/upload-artifact@v7[^]*path: "apps\/my bot\/\.loopcheck\/"/);
    expect(existsSync(join(cwd, 'apps/my bot/.github'))).toBe(false);
  },
);
