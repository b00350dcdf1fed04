#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { NoVerdictError } from '../harness/no-verdict.js';
import { printable } from '../reports/text.js';
import { interruption } from './commands/interruption.js';
import { loopFiles } from './commands/loop-files.js';
import type { Settings } from './loop-file/definition.js';
import { startLoop } from './workers/start.js';

// Each command loads only what it needs, since start-up is much of a short run.

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));

const number = (text: string): number => (text.trim() === '' ? Number.NaN : Number(text));
const list = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((item) => item.trim()),
];
const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

let exitCode = 0;

/** An action whose result is the exit code. */
function exitsWith<Args extends unknown[]>(
  action: (...args: Args) => Promise<number>,
): (...args: Args) => Promise<void> {
  return async (...args) => void (exitCode = await action(...args));
}

function withReports(command: Command): Command {
  return command
    .option('--json <file>', 'write every finding as JSON')
    .option('--junit <file>', 'write JUnit XML')
    .option('--html <file>', 'write one self-contained page');
}

function withSearch(command: Command): Command {
  return command
    .argument('[files...]', 'loop files or folders (default: every *.loop.{ts,mts,js,mjs} that git does not ignore)')
    .option('--runs <n>', 'scenarios to run (default: 1000)', number)
    .option('--time <duration>', 'run for about this long instead, such as 30s or 5m')
    .option('--seed <n>', 'repeat a search (default: random; fixed where CI is set)', number)
    .option('--workers <n>', 'worker processes (default: as many cores as the search can use)', number)
    .option('--shard <i/n>', "run this machine's part of the search")
    .option('--skip-fault <globs>', 'fault kinds to leave out, such as "tool.hang,stream.*"', list)
    .option('--skip-tool <globs>', 'tools to leave unfaulted, such as "write_*"', list)
    .option('--skip <properties>', 'properties to leave out', list)
    .option('--strict', 'also check the properties that not every loop needs')
    .option('--baseline <file>', 'accepted failures (default: loopcheck.baseline.json)');
}

const program = new Command('loopcheck')
  .description(
    'Runs your agent loop against a simulated model and failing tools.\nExit 0: everything held. Exit 1: a property was violated. Exit 2: no verdict.',
  )
  .version(version)
  .showHelpAfterError('Run `loopcheck --help` for the commands, or add --help to one.')
  .exitOverride();

withReports(withSearch(program.command('run').description('search for the ways that each loop breaks'))).action(
  exitsWith(async (given: string[], flags: Settings) => {
    const signal = interruption();
    const files = await loopFiles(given);
    const first = existsSync(files[0] as string) ? startLoop(files[0] as string) : undefined;
    try {
      return await (await import('./commands/run.js')).run(files, flags, signal, first);
    } finally {
      await first?.worker.kill();
    }
  }),
);

program
  .command('replay <failure>')
  .description('rerun one saved failure')
  .option('--inspect', 'wait for a debugger, and pause before the scenario')
  .action(exitsWith(async (path: string, flags: object) => (await import('./commands/replay.js')).replay(path, flags)));

program
  .command('reproduce <failure>')
  .description('turn a saved failure into a test to commit')
  .option('--out <file>', 'where to write it (default: beside the loop file)')
  .action(
    exitsWith(async (path: string, flags: object) => (await import('./commands/replay.js')).reproduce(path, flags)),
  );

withSearch(program.command('accept').description('put the current failures in the baseline, and drop the mended ones'))
  .option('--reason <text>', 'why they are accepted')
  .action(
    exitsWith(async (given: string[], flags: Settings) =>
      (await import('./commands/run.js')).accept(await loopFiles(given), flags),
    ),
  );

withReports(program.command('merge <reports...>').description('join the JSON reports of a sharded search')).action(
  exitsWith(async (paths: string[], flags: Settings) => (await import('./commands/merge.js')).merge(paths, flags)),
);

program
  .command('policy <file>')
  .description('print how the loop handles each kind of tool failure, ready to paste')
  .action(exitsWith(async (file: string) => (await import('./commands/policy.js')).policy(file)));

program
  .command('observe <file>')
  .description('see how often the real model calls a tool; the one command that uses a key')
  .option('--prompt <text>', 'a prompt; may be repeated', repeated)
  .option('--prompts <file>', 'a file with one prompt a line')
  .option('--runs <n>', 'runs per prompt (default: 10)', number)
  .option('--max-requests <n>', 'the most requests to make (default: prompts × runs × steps)', number)
  .option('--max-call-rate <share>', 'exit 1 if a prompt calls a tool in more than this share of runs', number)
  .option('--min-call-rate <share>', 'exit 1 if in fewer', number)
  .option('--json <file>', 'write the figures as JSON')
  .action(
    exitsWith(async (file: string, flags: object) => (await import('./commands/observe.js')).observe(file, flags)),
  );

program
  .command('init')
  .description("find the project's agent, and write a loop file for it")
  .option('--ci', 'also write a GitHub Actions workflow')
  .action(exitsWith(async (flags: object) => (await import('./commands/init.js')).init(flags)));

program
  .command('list')
  .description('describe the properties and faults')
  .action(exitsWith(async () => (await import('./commands/list.js')).list()));

// A reader that stops early, such as `head`, must not turn the verdict into a crash.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  if (error instanceof NoVerdictError) console.error(`loopcheck: ${printable(error.message)}`);
  else if (!(error instanceof CommanderError)) console.error('loopcheck itself failed. Please report this:', error);
}
process.exitCode = exitCode;
