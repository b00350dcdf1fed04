import timers from 'node:timers';
import { origins } from './origin.js';
import { mayHaveRealWork, noteRealWorkDone, watchForRealWork } from './real-work.js';
import { installRealIo, realWaitMs, usesRealIo, type Waiting } from './real-io.js';
import { patch, realClearTimeout, realNowMs, realSetImmediate, realSetInterval, realSetTimeout } from '../real.js';

// Virtual time moves only when the loop has nothing left to do. `beforeExit` is Node's own test
// for that: it waits for files, crypto, compression and imports, which no other signal does.

const POLL_MS = 20;
/** Immediates in a row after which the loop must be polling: the first time, and once its callback is known to. */
const POLLING_IMMEDIATES = { first: 50_000, known: 500 };
const THRESHOLDS = {
  quick: { firstStallMs: 500, stallMs: 2, hangMs: 500 },
  patient: { firstStallMs: 2000, stallMs: 50, hangMs: 10_000 },
};

export interface Driver extends Waiting {
  /** Called each time that the loop is idle. Returns whether to go on. */
  step(): boolean;
  /** The next step would call the run hung. */
  readonly stuck: boolean;
}

let active: { readonly driver: Driver; readonly done: () => void } | undefined;
let hold: NodeJS.Timeout | undefined;
let immediates = 0;
let steps = 0;
const pollers = new Set<string>();
/** Some handle that loopcheck does not know keeps `beforeExit` from firing. */
let pinned = false;
let guesses = 0;

const noop = (): void => {};
let heartbeat = noop;
const thresholds = () => (active?.driver.patient ? THRESHOLDS.patient : THRESHOLDS.quick);

function onIdle(): void {
  if (!active) return;
  heartbeat();
  steps++;
  immediates = 0;
  const waitMs = realWaitMs(active.driver);
  realClearTimeout(hold);
  hold = waitMs > 0 ? realSetTimeout(endHold, waitMs) : undefined;
  if (hold) return;
  takeAnotherTurn();
  const { driver, done } = active;
  if (pinned) checkForStall();
  if (!driver.patient && (pinned || usesRealIo())) guesses++;
  if (driver.step()) return;
  active = undefined;
  done();
}

/** Node empties its microtask queue between immediates, so several checks can share one turn of the event loop. */
const CHECKS_PER_TURN = 16;
let checksQueued = 0;

/** Whether idleness can be told without `beforeExit`. A verdict of hung, and a confirmation, wait for it all the same. */
function canTellEarly(): boolean {
  return active !== undefined && !mayHaveRealWork() && !active.driver.patient && !active.driver.stuck;
}

/** Gives the event loop another turn, and so another `beforeExit`. */
function takeAnotherTurn(): void {
  if (checksQueued > 0) return;
  checksQueued = canTellEarly() ? CHECKS_PER_TURN : 1;
  realSetImmediate(checkEarly);
  // Unreferenced, so that they do not count as the loop's own work.
  for (let check = 1; check < checksQueued; check++) realSetImmediate(checkEarly).unref();
}

/** Before each `beforeExit`, Node waits for its optimising compiler: a third of a search's time. */
function checkEarly(): void {
  checksQueued--;
  if (canTellEarly() && process.getActiveResourcesInfo().every((name) => name === 'PipeWrap')) onIdle();
}

/** Code that polls with setImmediate never lets the event loop empty. */
function noteImmediate(callback: unknown): void {
  immediates++;
  if (immediates === POLLING_IMMEDIATES.first) pollers.add(String(callback));
  else if (immediates !== POLLING_IMMEDIATES.known || !pollers.has(String(callback))) return;
  realSetImmediate(onIdle);
}

function endHold(): void {
  realClearTimeout(hold);
  hold = undefined;
  realSetImmediate(noop);
}

let stallCheck: NodeJS.Timeout | undefined;

/** Takes a stretch without a step, a file request or work in the thread pool for idleness. */
function checkForStall(longer = false): void {
  const { firstStallMs, stallMs, hangMs } = thresholds();
  const afterMs = longer ? hangMs : pinned ? stallMs : firstStallMs;
  const [stepsBefore, cpuBefore, startMs] = [steps, process.cpuUsage(), realNowMs()];
  realClearTimeout(stallCheck);
  stallCheck = realSetTimeout(() => {
    stallCheck = undefined;
    if (!active || steps !== stepsBefore) return;
    const { user, system } = process.cpuUsage(cpuBefore);
    // The bar is low, since a busy machine may give the process little of a core.
    const working = (user + system) / 1000 > 0.5 + (realNowMs() - startMs) * 0.04;
    if (hold || working || process.getActiveResourcesInfo().some((name) => name.startsWith('FSReq')))
      return checkForStall();
    if (active.driver.stuck && !longer) return checkForStall(true);
    pinned = true;
    onIdle();
  }, afterMs).unref();
}

/** `onIdleness` tells the watchdog that the loop has yielded. Many steps can pass in one turn of the event loop. */
export function installIdle(onIdleness: () => void): void {
  heartbeat = onIdleness;
  watchForRealWork();
  installRealIo(() => hold && endHold());
  // Users' handlers would run on every cycle, and some libraries shut down on the first.
  patch(
    process,
    'emit',
    (emit) =>
      function (name, ...args) {
        if (name !== 'beforeExit') return emit.call(this, name, ...args);
        pinned = false;
        noteRealWorkDone();
        onIdle();
        return true;
      },
  );
  patch(globalThis, 'setImmediate', (setImmediate) => (callback, ...args) => {
    if (origins.getStore()?.stage.abandoned) return setImmediate(noop);
    noteImmediate(callback);
    return setImmediate(callback, ...args);
  });
  timers.setImmediate = globalThis.setImmediate;
  let stepsSeen = 0;
  realSetInterval(() => {
    if (active && !stallCheck && steps === stepsSeen) checkForStall();
    stepsSeen = steps;
  }, POLL_MS).unref();
}

/** How often time has moved on although a socket, a child or an unknown handle might have had more to say. */
export function idleGuesses(): number {
  return guesses;
}

/** Calls `driver.step` whenever the loop is idle, until it returns false. */
export function drive(driver: Driver): Promise<void> {
  return new Promise((done) => {
    active = { driver, done };
    immediates = 0;
    steps++;
    takeAnotherTurn();
    if (pinned) checkForStall();
  });
}
