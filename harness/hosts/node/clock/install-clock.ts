import timers from 'node:timers';
import timersPromises from 'node:timers/promises';
import { promisify } from 'node:util';
import { install } from '@sinonjs/fake-timers';
import { clock, EPOCH_MS, VirtualTimer, wait } from './clock.js';
import { realClearTimeout, realNowMs, type AnyFunction } from '../real.js';

interface TimerOptions {
  readonly signal?: AbortSignal;
}

function setTimer(repeats: boolean): AnyFunction {
  return (callback: unknown, delayMs: unknown, ...args: unknown[]) => {
    if (typeof callback !== 'function') {
      throw Object.assign(new TypeError('The "callback" argument must be of type function.'), {
        code: 'ERR_INVALID_ARG_TYPE',
      });
    }
    return new VirtualTimer(callback as AnyFunction, delayMs, args, repeats);
  };
}

function clearTimer(timer: unknown): void {
  if (timer instanceof VirtualTimer) timer.close();
  else if (typeof timer === 'object') realClearTimeout(timer as NodeJS.Timeout);
  else if (timer) clock.pending.find(({ id }) => id === Number(timer))?.close();
}

async function sleep<T>(delayMs?: number, value?: T, { signal }: TimerOptions = {}): Promise<T | undefined> {
  try {
    await wait(delayMs === Infinity ? 1 : (delayMs ?? 1), signal);
  } catch (cause) {
    throw Object.assign(new Error('The operation was aborted', { cause }), { name: 'AbortError', code: 'ABORT_ERR' });
  }
  return value;
}

async function* ticks<T>(delayMs?: number, value?: T, options?: TimerOptions): AsyncGenerator<T | undefined> {
  for (;;) yield await sleep(delayMs, value, options);
}

function timeoutSignal(delayMs: number): AbortSignal {
  const controller = new AbortController();
  new VirtualTimer(
    () => controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')),
    delayMs,
  ).unref();
  return controller.signal;
}

/** Puts every way of telling or awaiting the time on the virtual clock. `nextTick` and `setImmediate` stay real. */
export function installClock(): void {
  // fake-timers supplies the faces. The queue is ours, because each timer must know its run.
  const faces = install({ now: EPOCH_MS, toFake: ['Date', 'hrtime', 'Intl'] });
  Object.defineProperty(faces, 'now', { get: clock.read });
  const startMs = EPOCH_MS - Math.ceil(realNowMs());
  performance.now = () => clock.read() - startMs;
  Object.defineProperty(performance, 'timeOrigin', { value: startMs });
  process.uptime = () => performance.now() / 1000;

  const replacements = {
    setTimeout: Object.assign(setTimer(false), { [promisify.custom]: sleep }),
    setInterval: setTimer(true),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
  };
  Object.assign(globalThis, replacements);
  Object.assign(timers, replacements);
  Object.assign(timersPromises, { setTimeout: sleep, setInterval: ticks });
  timersPromises.scheduler.wait = (delayMs, options) => sleep(delayMs, undefined, options);
  AbortSignal.timeout = timeoutSignal;
}
