import childProcess, { ChildProcess } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import threads from 'node:worker_threads';
import { watchChild, watchThread } from '../clock/real-io.js';
import { patch } from '../real.js';
import { allowsChildProcess, block, currentAllow, type BlockedError } from './rules.js';

export const ALLOW_KEY = 'loopcheck:allow';

/** The TypeScript loader runs esbuild, as a process or in a thread. */
const ESBUILD =
  /[\\/]node_modules[\\/](?:@esbuild[\\/][^\\/]+[\\/](?:bin[\\/])?esbuild(?:\.exe)?|esbuild[\\/]lib[\\/]main\.js)$/;
const THREAD_PRELOAD = fileURLToPath(new URL('thread.js', import.meta.url));

const NO_PROGRAM = fileURLToPath(new URL('no-such-program', import.meta.url));

function blockProcess(action: string): BlockedError {
  return block({ kind: 'process', target: action, remedy: 'allow: { childProcess: true }' });
}

/** `whileBlocking` wraps a call that rightly holds the thread for long. */
export function guardProcesses(whileBlocking: <T>(call: () => T) => T): void {
  patch(
    ChildProcess.prototype,
    'spawn',
    (spawn) =>
      function (this: ChildProcess, options) {
        if (ESBUILD.test(options.file)) return spawn.call(this, options);
        if (allowsChildProcess()) {
          const result = spawn.call(this, options);
          watchChild(this);
          return result;
        }
        const error = blockProcess(`run ${options.args.join(' ')}`);
        // Node then fails as it does for a missing program: with pipes to listen on, and an error event.
        patch(
          this,
          'emit',
          (emit) =>
            (name, ...args) =>
              emit.call(this, name, ...(name === 'error' ? [error] : args)),
        );
        return spawn.call(this, { ...options, file: NO_PROGRAM });
      },
  );
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    patch(childProcess, name, (run) => (command, ...rest) => {
      if (allowsChildProcess() || ESBUILD.test(command)) return whileBlocking(() => run(command, ...rest));
      const error = blockProcess(`run ${[command, ...(Array.isArray(rest[0]) ? rest[0] : [])].join(' ')}`);
      if (name !== 'spawnSync') throw error;
      return { error, status: null, signal: null, pid: 0, output: null, stdout: null, stderr: null };
    });
  }
  patch(process, 'kill', (kill) => (pid, signal) => {
    if (pid === process.pid || signal === 0 || allowsChildProcess()) return kill.call(process, pid, signal);
    throw blockProcess(`signal process ${pid}`);
  });
  patch(process, 'execve', () => (file) => {
    throw blockProcess(`replace the process with ${file}`);
  });
}

/** A thread has its own copy of every module, so each gets the guard before its code loads. */
export function guardThreads(): void {
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, [file, options = {}], target) {
      if (!options.eval && ESBUILD.test(String(file))) return Reflect.construct(Worker, [file, options], target);
      threads.setEnvironmentData(ALLOW_KEY, currentAllow());
      const execArgv = ['--require', THREAD_PRELOAD, ...(options.execArgv ?? [])];
      const thread = Reflect.construct(Worker, [file, { ...options, execArgv }], target);
      watchThread(thread);
      return thread;
    },
  });
}
