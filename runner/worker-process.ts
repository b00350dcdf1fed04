import { fork, type ChildProcess } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NoVerdictError } from '../harness/no-verdict.js';
import { clip } from '../harness/secrets.js';
import { SPIN_FILE, type Boot, type Job, type Loaded, type Reply, type Spin } from './worker/protocol.js';

const ENTRY = fileURLToPath(new URL('worker/main.js', import.meta.url));
/** Node's default can be many gigabytes, which a leak would take long to fill. `NODE_OPTIONS` overrides it. */
const HEAP_MB = 1024;

/** How a worker ended without answering. */
export class Death extends Error {
  constructor(
    readonly spin: Spin | undefined,
    readonly outOfMemory: boolean,
    readonly how: string,
  ) {
    super(`The worker ended with ${how}.`);
  }
}

/** A child process that holds the loop. It does its jobs one at a time, in the order given. */
export class WorkerProcess {
  readonly loaded: Promise<Loaded>;
  /** The setup that it was last sent. */
  setup?: Job['setup'];
  readonly #child: ChildProcess;
  readonly #folder = mkdtempSync(join(tmpdir(), 'loopcheck-'));
  readonly #ended: Promise<void>;
  #stderr = '';
  #death?: Death;
  readonly #waiting: { resolve(value: never): void; reject(error: Error): void }[] = [];

  constructor(boot: Boot) {
    const execArgv = [
      ...(process.env.NODE_OPTIONS?.includes('max-old-space-size') ? [] : [`--max-old-space-size=${HEAP_MB}`]),
      '--min-semi-space-size=16',
      '--max-semi-space-size=16',
    ];
    if (boot.debugging) execArgv.push('--inspect-wait');
    const output = boot.debugging ? 'inherit' : undefined;
    // Detached, it leads a process group that can be ended whole, and Ctrl-C reaches only its parent.
    this.#child = fork(ENTRY, [JSON.stringify([{ ...boot, env: {} }, this.#folder])], {
      cwd: boot.cwd,
      env: { ...process.env, ...boot.env },
      execArgv,
      detached: true,
      stdio: ['ignore', output ?? 'ignore', output ?? 'pipe', 'ipc'],
    });
    this.#child.stderr?.on('data', (chunk) => (this.#stderr = (this.#stderr + chunk).slice(-20_000)));
    this.#child.on('message', (reply: Reply<never>) =>
      'noVerdict' in reply
        ? this.#waiting.shift()?.reject(new NoVerdictError(reply.noVerdict))
        : this.#waiting.shift()?.resolve(reply.value),
    );
    this.#child.on('error', (error) => this.#rejectAll(error));
    // The loop's children would hold the pipe open.
    this.#child.once('exit', () => this.#killGroup());
    this.#ended = new Promise((resolve) =>
      this.#child.once('close', (code, signal) => resolve(this.#onEnd(signal ?? `exit code ${code}`))),
    );
    this.loaded = this.#reply<Loaded>().catch((error: Error) => ({ error: this.#explainEarlyEnd(error), blocked: [] }));
  }

  #explainEarlyEnd(error: Error): string {
    const frame = error instanceof Death ? error.spin?.frame : undefined;
    if (error instanceof Death && error.spin)
      return `Loading it blocked the CPU${frame ? ` at ${frame.file}:${frame.line}` : ''}. Move that work into \`run\`.`;
    return `${error.message} It was loading the loop file. ${clip(this.#stderr.trim(), 2000)}`;
  }

  #onEnd(how: string): void {
    const spinFile = join(this.#folder, SPIN_FILE);
    this.#death = new Death(
      existsSync(spinFile) ? JSON.parse(readFileSync(spinFile, 'utf8')) : undefined,
      /out of memory|invalid (?:array|table) (?:length|size)|invalid size error/i.test(this.#stderr),
      how,
    );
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

  /** Rejects with a Death if the worker ends first. */
  ask<T>(job: Job): Promise<T> {
    const reply = this.#reply<T>();
    // A failure to send means that it has died, which the reply will say.
    this.#child.send(job.setup === this.setup ? { ...job, setup: undefined } : job, () => {});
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
