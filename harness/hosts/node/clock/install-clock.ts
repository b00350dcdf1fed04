import timers from 'node:timers';
import timersPromises from 'node:timers/promises';
import { promisify } from 'node:util';
import { install } from '@sinonjs/fake-timers';
import { isObject } from '../../../json.js';
import { realClearTimeout, realNowMs, realSetTimeout, type AnyFunction } from '../real.js';
import { clock, EPOCH_MS, VirtualTimer, wait } from './clock.js';

// Node's versions check their arguments in different ways, so an unusual call goes to the real function to be checked.

interface TimerOptions {
  readonly signal?: AbortSignal;
  readonly ref?: boolean;
}

const realSleep = timersPromises.setTimeout as AnyFunction;
const realTimeoutSignal = AbortSignal.timeout;
const realNow = performance.now;
const MAX_UINT32 = 2 ** 32 - 1;

function setTimer(repeats: boolean): AnyFunction {
  return (callback: AnyFunction, delayMs: number, ...args: unknown[]) => {
    if (typeof callback !== 'function' || (typeof delayMs !== 'number' && delayMs !== undefined))
      realClearTimeout(realSetTimeout(callback, delayMs));
    return new VirtualTimer(callback, delayMs, args, repeats).locate();
  };
}

function clearTimer(timer: unknown): void {
  if (timer instanceof VirtualTimer) timer.close();
  else if (typeof timer === 'object') realClearTimeout(timer as NodeJS.Timeout);
  else if (timer) clock.pending.find(({ id }) => id === Number(timer))?.close();
}

function isUsual(delayMs: unknown, options: unknown): boolean {
  return (
    typeof delayMs === 'number' &&
    isObject(options) &&
    (options.signal === undefined || options.signal instanceof AbortSignal) &&
    typeof (options.ref ?? true) === 'boolean'
  );
}

/** Rejects as Node would. With a signal that has aborted, a call that Node accepts starts no real timer. */
async function checkSleep(delayMs: unknown, options: unknown): Promise<void> {
  const takesSignal = isObject(options) && (options.signal === undefined || options.signal?.aborted !== undefined);
  await realSleep(delayMs, undefined, takesSignal ? { ...options, signal: AbortSignal.abort() } : options).catch(
    (error: NodeJS.ErrnoException) => (error.code === 'ABORT_ERR' ? undefined : Promise.reject(error)),
  );
}

async function sleep<T>(delayMs?: number, value?: T, options: TimerOptions = {}): Promise<T | undefined> {
  if (!isUsual(delayMs, options)) await checkSleep(delayMs, options);
  try {
    // Like any delay that Node cannot hold, Infinity is 1 ms.
    await wait(delayMs === Infinity ? 1 : (delayMs ?? 1), options.signal, options.ref !== false);
  } catch (cause) {
    throw Object.assign(new Error('The operation was aborted', { cause }), { name: 'AbortError', code: 'ABORT_ERR' });
  }
  return value;
}

/** As in Node, ticks keep their beat, and those that pass while the consumer is busy are owed to it. */
async function* ticks<T>(delayMs = 1, value?: T, options?: TimerOptions): AsyncGenerator<T | undefined> {
  const startMs = clock.nowMs;
  yield await sleep(delayMs, value, options);
  const periodMs = Math.max(1, Math.trunc(delayMs) || 1);
  for (let dueAtMs = startMs + 2 * periodMs; ; dueAtMs += periodMs) {
    const isOwed = dueAtMs <= clock.nowMs && !options?.signal?.aborted;
    yield isOwed ? value : await sleep(dueAtMs - clock.nowMs, value, options);
  }
}

function timeoutSignal(delayMs: number): AbortSignal {
  if (!Number.isInteger(delayMs) || delayMs < 0 || delayMs > MAX_UINT32) realTimeoutSignal.call(AbortSignal, delayMs);
  const controller = new AbortController();
  new VirtualTimer(
    () => controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')),
    delayMs,
  ).unref();
  return controller.signal;
}

function installFineClocks(): void {
  const originMs = EPOCH_MS - Math.ceil(realNowMs());
  const sinceOriginMs = (): number => clock.read() - originMs + clock.readFraction();
  performance.now = function now(this: unknown) {
    if (this !== performance) realNow.call(this);
    return sinceOriginMs();
  };
  Object.defineProperty(performance, 'timeOrigin', { value: originMs });
  process.uptime = () => sinceOriginMs() / 1000;
  const realHrtime = process.hrtime;
  const bigint = (): bigint =>
    BigInt(clock.read() - originMs) * 1_000_000n + BigInt(Math.round(clock.readFraction() * 1e6));
  const hrtime = (since?: [number, number]): [number, number] => {
    if (since !== undefined) realHrtime(since);
    const elapsed = bigint() - BigInt(since?.[0] ?? 0) * 1_000_000_000n - BigInt(since?.[1] ?? 0);
    return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
  };
  process.hrtime = Object.assign(hrtime, { bigint });
}

/** Puts every way of telling or awaiting the time on the virtual clock. `nextTick` and `setImmediate` stay real. */
export function installClock(): void {
  // fake-timers supplies the calendar. The queue is ours, because each timer must know its run.
  Object.defineProperty(install({ now: EPOCH_MS, toFake: ['Date', 'Intl'] }), 'now', { get: clock.read });
  installFineClocks();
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
