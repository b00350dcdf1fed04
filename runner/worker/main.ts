import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { NoVerdictError, StoppedError } from '../../harness/no-verdict.js';
import { blocksOf } from './judge.js';
import { redact } from '../../harness/secrets/mask.js';
import { collectSecrets } from '../../harness/secrets/sources.js';
import { liveStage, runIn, setLiveStage } from '../../harness/hosts/node/context.js';
import { installHost } from '../../harness/hosts/node/install.js';
import { Observer, type ProviderAnswer } from '../../harness/hosts/node/observe.js';
import { prepare, stageAside } from '../../harness/hosts/node/play.js';
import { realSetInterval } from '../../harness/hosts/node/real.js';
import type { LoopDefinition } from '../loop-file/definition.js';
import { Jobs } from './jobs.js';
import { explainLoadError, importLoop, shapeOf } from './load.js';
import { installLog } from './log.js';
import {
  SPIN_LIMITS_MS,
  type Boot,
  type FromWorker,
  type Job,
  type Loaded,
  type Reply,
  type ToWorker,
} from './protocol.js';
import { startWatchdog } from './watchdog.js';

const [boot, folder, parentPid] = JSON.parse(process.argv.splice(2)[0] as string) as [Boot, string, number];
const scratch = join(folder, 'scratch');
mkdirSync(scratch);
const watchdog = startWatchdog(folder, parentPid);
const limitSpins = (limitMs: number): void => watchdog.setLimit(boot.debugging ? 0 : limitMs);

// The loop must not mistake loopcheck for a parent that it may talk to.
const sendToParent = (process.send as NonNullable<typeof process.send>).bind(process);
const send = (message: FromWorker<unknown>): Promise<unknown> => new Promise((sent) => sendToParent(message, sent));
process.send = undefined;

const forwarded: ((answer: ProviderAnswer) => void)[] = [];
const observer = boot.observing
  ? new Observer((request) => new Promise((resolve) => void send({ forward: forwarded.push(resolve) - 1, request })))
  : undefined;

function install(): void {
  collectSecrets([boot.cwd, dirname(boot.file)]);
  if (!boot.debugging) installLog();
  installHost({
    allow: boot.allow,
    reach: boot.reach,
    loopFolder: dirname(boot.file),
    ownVariables: Object.keys(boot.env),
    scratch,
    whileBlocking: watchdog.whileBlocking,
    heartbeat: watchdog.heartbeat,
    observer: observer?.router,
  });
}

let definition: LoopDefinition;
let jobs: Jobs;

async function load(): Promise<Loaded> {
  install();
  const stage = stageAside();
  const blocked = (): Loaded['blocked'] => blocksOf(stage.scene, stage.scene.simulator.traces());
  const action = async (): Promise<unknown> => (definition = (await importLoop(boot)) as LoopDefinition);
  limitSpins(SPIN_LIMITS_MS.loading);
  try {
    setLiveStage(stage);
    await (observer ? runIn({ stage }, action) : prepare(stage, 'Loading it', action));
    return { shape: shapeOf(definition), blocked: blocked() };
  } catch (error) {
    return { error: explainLoadError(error), blocked: blocked() };
  }
}

async function work({ setup, run, observe }: Job, isStopped: () => boolean): Promise<unknown> {
  if (setup) jobs = new Jobs(definition, setup);
  if (observe) return jobs.observe(observer as Observer, observe.prompt);
  if (!run) return undefined;
  limitSpins(run.spinLimitMs);
  watchdog.takeLongestBusyMs();
  // oxlint-disable-next-line no-debugger
  if (boot.debugging) debugger;
  const reply = await jobs.run(run, watchdog.notePosition, isStopped);
  return { ...reply, longestBusyMs: watchdog.takeLongestBusyMs() };
}

async function answer(task: () => Promise<unknown>): Promise<void> {
  // An open channel would keep Node from ever reporting the loop idle.
  if (!observer) process.channel?.unref();
  let reply: Reply<unknown>;
  try {
    reply = { value: await task() };
  } catch (error) {
    const isExpected = error instanceof NoVerdictError;
    reply = {
      noVerdict: redact(
        isExpected
          ? error.message
          : `loopcheck itself failed. Please report this: ${(error as Error | undefined)?.stack ?? error}`,
      ),
    };
  }
  process.channel?.ref();
  // Until it has left, a death in the next job would be laid at this one's door.
  await send(reply);
}

let queue = Promise.resolve();
let stops = 0;

function receive(message: ToWorker): void {
  if ('forwarded' in message) return forwarded[message.forwarded]?.(message.answer);
  if ('stop' in message) {
    stops++;
    return liveStage()?.fail(new StoppedError());
  }
  const stopsBefore = stops;
  queue = queue.then(() => answer(() => work(message, () => stops > stopsBefore)));
}

// Taken here, so that the loop's own listeners do not hear it.
const { emit } = process;
process.emit = function (this: unknown, name: string, ...args: unknown[]) {
  if (name !== 'message') return Reflect.apply(emit, this, [name, ...args]);
  receive(args[0] as ToWorker);
  return true;
} as typeof process.emit;
process.on('message', () => {});
// With its parent gone, it waits for the watchdog, which also ends its children and removes its folder.
process.once('disconnect', () => realSetInterval(() => {}, 1000));

await answer(load);
