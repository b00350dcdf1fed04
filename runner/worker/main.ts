import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { blocksOf } from '../../harness/search/judge.js';
import { collectSecrets, redact } from '../../harness/secrets.js';
import { contexts, setLiveStage } from '../../harness/world/context.js';
import { installWorld } from '../../harness/world/install.js';
import { Observer } from '../../harness/world/observe.js';
import { prepare } from '../../harness/world/play.js';
import { realSetInterval } from '../../harness/world/real.js';
import { Stage } from '../../harness/world/stage.js';
import type { LoopDefinition } from '../definition.js';
import { Jobs } from './jobs.js';
import { explainLoadError, importLoop, shapeOf } from './load.js';
import { installLog } from './log.js';
import type { Boot, Job, Loaded, Reply } from './protocol.js';
import { SPIN_LIMITS_MS, startWatchdog } from './watchdog.js';

const [boot, folder] = JSON.parse(process.argv.splice(2)[0] as string) as [Boot, string];
const scratch = join(folder, 'scratch');
mkdirSync(scratch);
const watchdog = startWatchdog(folder);
const observer = boot.observing ? new Observer() : undefined;
const limitSpins = (limitMs: number): void => watchdog.setLimit(boot.debugging ? SPIN_LIMITS_MS.off : limitMs);

// The loop must not mistake loopcheck for a parent that it may talk to.
const send = (process.send as NonNullable<typeof process.send>).bind(process);
process.send = undefined;

collectSecrets([boot.cwd, dirname(boot.file)]);
if (!boot.debugging) installLog();
installWorld({
  allow: boot.allow,
  reach: boot.reach,
  loopFolder: dirname(boot.file),
  scratch,
  whileBlocking: watchdog.whileBlocking,
  observer: observer?.router,
});

let definition: LoopDefinition;
let jobs: Jobs;

async function load(): Promise<Loaded> {
  const contract = {
    loopFolder: '',
    limits: {},
    endsOn: {},
    usesModel: true,
    cancellable: false,
    strict: false,
    effects: [],
  };
  const stage = new Stage({
    loop: { run() {} },
    contract,
    scenario: { turns: [] },
    patient: true,
    detailed: false,
    loading: true,
  });
  const action = async (): Promise<unknown> => (definition = (await importLoop(boot)) as LoopDefinition);
  limitSpins(SPIN_LIMITS_MS.loading);
  try {
    setLiveStage(stage);
    await (observer ? contexts.run({ stage }, action) : prepare(stage, 'Loading it', action));
    return { shape: shapeOf(definition), blocked: blocksOf(stage) };
  } catch (error) {
    return { error: explainLoadError(error), blocked: blocksOf(stage) };
  }
}

async function work({ setup, run, observe }: Job): Promise<unknown> {
  if (setup) jobs = new Jobs(definition, setup);
  if (observe) return jobs.observe(observer as Observer, observe);
  if (!run) return undefined;
  const { patient, hasty } = run.mode;
  limitSpins(patient ? SPIN_LIMITS_MS.patient : hasty ? SPIN_LIMITS_MS.hasty : SPIN_LIMITS_MS.quick);
  // oxlint-disable-next-line no-debugger
  if (boot.debugging) debugger;
  return jobs.run(run, watchdog.notePosition);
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
  await new Promise((sent) => send(reply, sent));
}

let queue = Promise.resolve();

// Taken here, so that the loop's own listeners do not hear it.
const { emit } = process;
process.emit = function (this: unknown, name: string, ...args: unknown[]) {
  if (name !== 'message') return Reflect.apply(emit, this, [name, ...args]);
  queue = queue.then(() => answer(() => work(args[0] as Job)));
  return true;
} as typeof process.emit;
process.on('message', () => {});
// With its parent gone, it waits for the watchdog, which also ends its children and removes its folder.
process.once('disconnect', () => realSetInterval(() => {}, 1000));

await answer(load);
