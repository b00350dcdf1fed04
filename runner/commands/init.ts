import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { literal } from '../../reports/regression-test.js';
import { printable } from '../../reports/text.js';
import { findAgent, type Agent } from './find-agent.js';
import { workflowFor } from './workflow.js';

/** What to pass for a parameter, by its name. */
const ARGUMENTS: readonly [RegExp, string][] = [
  [
    /^req(?:uest)?$/,
    'new Request("http://localhost/", { method: "POST", body: JSON.stringify({ prompt, messages: [{ id: "1", role: "user", content: prompt, parts: [{ type: "text", text: prompt }] }] }) })',
  ],
  [/^(?:messages|history)$/, '[{ role: "user", content: prompt }]'],
  [/signal$/i, 'signal'],
  [/^tools$/, 'tools'],
  [/^(?:options|opts|config|context|ctx)$/, '{}'],
  [/(?:^id|Id|_id)$/, '"id-1"'],
];

function argumentFor(parameter: Agent['parameters'][number]): string {
  if (typeof parameter === 'string') return ARGUMENTS.find(([pattern]) => pattern.test(parameter))?.[1] ?? 'prompt';
  return `{ ${parameter.map((key) => (argumentFor(key) === key ? key : `${JSON.stringify(key)}: ${argumentFor(key)}`)).join(', ')} }`;
}

function loopFileFor({ file, exportName, method, parameters, toolNames, reach }: Agent): string {
  const name = exportName !== 'default' ? exportName : method ? 'Agent' : 'agent';
  const callee = method
    ? `new ${name}(${method.constructorNeeds.length > 0 ? `/* ${method.constructorNeeds.join(', ')} */` : ''}).${method.name}`
    : name;
  const call = `${callee}(${parameters.map(argumentFor).join(', ')})`;
  const takes = ['prompt', 'tools', 'signal'].filter((key) =>
    new RegExp(`\\b${key}\\b`).test(call.slice(callee.length)),
  );
  const tools = toolNames.map((tool) => `    ${JSON.stringify(tool)}: async () => "a healthy result",\n`).join('');
  const toolKey = takes.includes('tools')
    ? `  tools: {\n${tools}  },\n`
    : reach.length > 0
      ? `  reach: ${literal(reach, '  ')},\n`
      : '';
  return `import { defineLoop } from "loopcheck";
import ${exportName === 'default' ? name : `{ ${name} }`} from ${literal(`./${file.replace(/\.(m?)tsx?$/, '.$1js')}`)};

export default defineLoop({
  // Set the caps that the loop should keep. Until then they are measured, not enforced.
  // limits: { steps: 4, toolAttempts: 1, modelAttempts: 3 },
${toolKey}  run: (${takes.length > 0 ? `{ ${takes.join(', ')} }` : ''}) => ${call},
});
`;
}

async function create(path: string, content: string): Promise<void> {
  if (existsSync(path)) return console.log(`${path} exists already, and is left as it is.`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content, { flag: 'wx' });
  console.log(`Wrote ${path}.`);
}

async function wantsWorkflow(path: string): Promise<boolean> {
  if (existsSync(path)) return false;
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    console.log('For a GitHub Actions workflow too, run `npx loopcheck init --ci`.');
    return false;
  }
  const terminal = createInterface(process.stdin, process.stdout);
  const answer = await terminal.question(`Write ${path} too? [y/N] `).catch(() => '');
  terminal.close();
  return /^y/i.test(answer);
}

export async function init({ ci }: { ci?: boolean }): Promise<number> {
  const existing = ['ts', 'mts', 'js', 'mjs'].map((extension) => `agent.loop.${extension}`).find(existsSync);
  const agent = await findAgent();
  if (!agent && !existing) {
    throw new NoVerdictError(
      'No exported function or class here calls a model. Export the one that runs your agent and try again, or write agent.loop.ts by hand: export default { run: ({ prompt }) => ask(prompt) }',
    );
  }
  if (agent)
    console.log(
      printable(
        `Found ${agent.exportName === 'default' ? 'the default export' : agent.exportName} in ${agent.file}, on ${agent.sdk}.`,
      ),
    );
  await create(
    existing ?? `agent.loop.${/tsx?$/.test(agent?.file ?? '') ? 'ts' : 'mjs'}`,
    agent ? loopFileFor(agent) : '',
  );
  const workflow = workflowFor(process.cwd());
  if (ci || (await wantsWorkflow(workflow.path))) await create(workflow.path, workflow.content);
  const needs = existing ? [] : (agent?.method?.constructorNeeds ?? []);
  console.log(
    `Next: ${needs.length > 0 ? `give the constructor its ${needs.join(', ')} in the loop file, then ` : ''}npx loopcheck run`,
  );
  return 0;
}
