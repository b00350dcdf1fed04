import { fork, type ChildProcess } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseJson } from '../../harness/json.js';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { clip } from '../../harness/secrets/mask.js';
import type { ProviderGate } from './provider-gate.js';
import { RunLog } from './run-log.js';
import {
  SPIN_FILE,
  type Boot,
  type FromWorker,
  type Job,
  type Loaded,
  type Spin,
  type ToWorker,
} from '../worker/protocol.js';

const ENTRY = fileURLToPath(new URL('../worker/main.js', import.meta.url));
/** Node's default can be many gigabytes, which a leak would take long to fill. `NODE_OPTIONS` overrides it. */
const HEAP_MB = 1024;

/** How a worker ended without answering. */
export class Death extends Error {
  readonly outOfMemory: boolean;
  /** The signal or exit code, with what that points to and the worker's last words. */
  readonly how: string;

  constructor(
    readonly spin: Spin | undefined,
    signal: string | null,
    code: number | null,
    stderr: string,
  ) {
    const cause =
      signal === 'SIGKILL'
        ? 'SIGKILL, which the system sends when it runs short of memory'
        : (signal ?? `exit code ${code}, from native code or a call that goes around process.exit`);
    const lastWords = stderr.split('\n').filter((line) => line.trim() && !/^\s*(?:at |\d+: 0x|-----)/.test(line));
    const how = lastWords.length > 0 ? `${cause}, after "${clip(lastWords.slice(-3).join(' '), 400)}"` : cause;
    super(`The worker ended with ${how}.`);
    this.how = how;
    this.outOfMemory = /out of memory|invalid (?:array|table) (?:length|size)|invalid size error/i.test(stderr);
  }
}

function makeFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'loopcheck-'));
  } catch (error) {
    throw new NoVerdictError(
      `Cannot make a scratch folder in ${tmpdir()} (${(error as NodeJS.ErrnoException).code}). Set TMPDIR to a folder that can be written.`,
    );
  }
}

/** A child process that holds the loop. It does its jobs one at a time, in the order given. */
export class WorkerProcess {
  readonly loaded: Promise<Loaded>;
  readonly log = new RunLog();
  /** The setup that it was last sent. */
  setup?: Job['setup'];
  readonly #child: ChildProcess;
  readonly #folder = makeFolder();
  readonly #ended: Promise<void>;
  #stderr = '';
  #death?: Death;
  readonly #waiting: { resolve(value: never): void; reject(error: Error): void }[] = [];

  constructor(boot: Boot, forward?: ProviderGate['forward']) {
    const execArgv = [
      ...(process.env.NODE_OPTIONS?.includes('max-old-space-size') ? [] : [`--max-old-space-size=${HEAP_MB}`]),
      '--min-semi-space-size=16',
      '--max-semi-space-size=16',
      // A search is too short for most functions to get hot, so they skip the interpreter.
      '--always-sparkplug',
    ];
    if (boot.debugging) execArgv.push('--inspect-wait');
    const output = boot.debugging ? 'inherit' : undefined;
    // Any user of the machine can read a command line, so it has only the variables' names.
    const env = Object.fromEntries(Object.keys(boot.env).map((name) => [name, '']));
    // Detached, it leads a process group that can be ended whole, and Ctrl-C reaches only its parent.
    this.#child = fork(ENTRY, [JSON.stringify([{ ...boot, env }, this.#folder, process.pid])], {
      cwd: boot.cwd,
      env: { ...process.env, ...boot.env },
      execArgv,
      detached: true,
      stdio: ['ignore', output ?? 'ignore', output ?? 'pipe', 'ipc'],
    });
    this.#child.stderr?.on('data', (chunk) => (this.#stderr = (this.#stderr + chunk).slice(-20_000)));
    this.#child.on('message', async (message: FromWorker<never>) => {
      if ('value' in message) this.#waiting.shift()?.resolve(message.value);
      else if ('noVerdict' in message) this.#waiting.shift()?.reject(new NoVerdictError(message.noVerdict));
      else if (forward) this.#send({ forwarded: message.forward, answer: await forward(message.request) });
    });
    this.#child.on('error', (error) => this.#rejectAll(error));
    // The loop's children would hold the pipe open.
    this.#child.once('exit', () => this.#killGroup());
    this.#ended = new Promise((resolve) =>
      this.#child.once('close', (code, signal) => resolve(this.#onEnd(signal, code))),
    );
    this.loaded = this.#reply<Loaded>().catch((error: Error) => ({ error: this.#explainEarlyEnd(error), blocked: [] }));
  }

  #explainEarlyEnd(error: Error): string {
    if (!(error instanceof Death)) return error.message;
    const { spin, outOfMemory, how } = error;
    if (spin)
      return `Loading it blocked the CPU${spin.frame ? ` at ${spin.frame.file}:${spin.frame.line}` : ''}. Move that work into \`run\`.`;
    return outOfMemory
      ? 'Loading it ran out of memory. Raise the limit with NODE_OPTIONS=--max-old-space-size=4096.'
      : `Loading it ended the process with ${how}. Check that it loads under plain Node, and that its native addons were built for this version.`;
  }

  #onEnd(signal: string | null, code: number | null): void {
    const spinFile = join(this.#folder, SPIN_FILE);
    const spin = existsSync(spinFile) ? (parseJson(readFileSync(spinFile, 'utf8')) as Spin) : undefined;
    this.#death = new Death(spin, signal, code, this.#stderr);
    rmSync(this.#folder, { recursive: true, force: true });
    this.#rejectAll(this.#death);
  }

  #rejectAll(error: Error): void {
    for (const { reject } of this.#waiting.splice(0)) reject(error);
  }

  #reply<T>(): Promise<T> {
    return new Promise((resolve, reject) =>
      this.#death ? reject(this.#death) : this.#waiting.push({ resolve, reject }),
    );
  }

  /** A failure to send means that it has died, which the reply will say. */
  #send(message: ToWorker): void {
    this.#child.send(message, () => {});
  }

  /** Has it answer its jobs at once, with the results that it has. */
  stopJobs(): void {
    if (this.#waiting.length > 0) this.#send({ stop: true });
  }

  /** Rejects with a Death if the worker ends first. */
  ask<T>(job: Job): Promise<T> {
    const reply = this.#reply<T>();
    this.#send(job.setup === this.setup ? { ...job, setup: undefined } : job);
    this.setup = job.setup;
    return reply;
  }

  /** With SIGKILL, since SDKs trap the gentler signals. */
  #killGroup(): void {
    try {
      process.kill(-(this.#child.pid as number), 'SIGKILL');
    } catch {
      this.#child.kill('SIGKILL');
    }
  }

  kill(): Promise<void> {
    if (!this.#death) this.#killGroup();
    return this.#ended;
  }
}
