import { NoVerdictError } from '../../no-verdict.js';
import type { Run } from '../../scenario/scenario.js';
import { Memory } from '../../simulator/memory.js';
import type { LoopFileValues, Message } from '../../simulator/protocol.js';
import { Simulator } from '../../simulator/simulator.js';
import { PLAIN_CONTRACT, type Contract } from '../../trace/contract.js';
import type { Trace } from '../../trace/trace.js';
import { clock, HOUR_MS } from './clock/clock.js';
import { drive, idleGuesses } from './clock/idle.js';
import { startTimeMs } from './clock/start-time.js';
import { setLiveStage } from './context.js';
import { loopFileValues, type Loop } from './loop.js';
import { perform, sendMessage, sendTogether } from './messages.js';
import { seedRandom } from './random.js';
import { Stage, type Scene } from './stage.js';
import { preview } from './value-summary.js';

const NO_VALUES: LoopFileValues = { answer() {}, args() {} };

export interface PlayOptions extends Pick<Scene, 'loop' | 'patient' | 'detailed' | 'experiment' | 'observations'> {
  readonly contract: Contract;
  /** The loop file's `tools`, wrapped. */
  readonly tools: unknown;
}

export interface Played {
  readonly scene: Scene;
  /** One for each message. */
  readonly traces: readonly Trace[];
  readonly startedAtMs: number;
  readonly guessedIdle: boolean;
}

export const memory = new Memory();

let hasPlayed = false;

export function sceneFor(
  run: Run,
  { loop, contract, patient, detailed, experiment, observations }: Omit<PlayOptions, 'tools'>,
): Scene {
  const repeatsResults = experiment?.name === 'repeat-results';
  const loopFile = loop.answer === undefined && loop.args === undefined ? NO_VALUES : loopFileValues(loop);
  const simulator = new Simulator({ run, contract, memory, loopFile, repeatsResults });
  return {
    loop,
    simulator,
    patient,
    detailed,
    experiment,
    observations,
    origins: new Map(),
    stages: [],
    conversations: 0,
    lastId: 0,
  };
}

/** A stage for user code that is not the loop. */
export function stageAside(loop: Loop = { run() {} }, patient = true): Stage {
  return new Stage(sceneFor({ turns: [] }, { loop, contract: PLAIN_CONTRACT, patient, detailed: false }), {
    is: 'loading',
  });
}

/** Runs user code that is not the loop, such as its imports or `reset`, under the same clock and guard. */
export async function prepare(stage: Stage, what: string, action: () => unknown): Promise<void> {
  await perform(stage, async () => {
    await action();
    stage.settled = true;
    stage.tell({ type: 'settled', returned: { form: 'nothing', preview: '' } });
  });
  const [escape] = stage.scene.simulator.traces()[0]?.escapes ?? [];
  if (escape)
    throw new NoVerdictError(
      `${what} ended in ${escape.route === 'exit' ? '' : `${escape.name}: `}${escape.message}. It must finish cleanly without a terminal or real services.`,
    );
  if (!stage.settled)
    throw new NoVerdictError(`${what} never finished. Look for a top-level await on input, a server or a connection.`);
}

async function reset({ loop, patient }: PlayOptions, action: () => unknown): Promise<void> {
  try {
    await prepare(stageAside(loop, patient), "The loop file's `reset`", action);
  } catch (error) {
    if (error instanceof NoVerdictError) throw error;
    throw new NoVerdictError(
      `The loop file's \`reset\` threw ${preview(error)}. It must succeed before every scenario.`,
    );
  }
}

/** Fires each background timer that a jump in time has passed, once, before the next run begins. */
async function fireOverdueTimers({ loop }: PlayOptions): Promise<void> {
  const overdue = clock.pending.filter((timer) => timer.dueAtMs <= clock.nowMs);
  setLiveStage(stageAside(loop));
  await drive({
    patient: false,
    onVirtualTime: true,
    inToolBody: false,
    stuck: false,
    step() {
      const timer = overdue.pop();
      if (timer && clock.pending.includes(timer)) timer.fire();
      return timer !== undefined;
    },
  });
}

const hasOverdueTimers = (): boolean => (clock.pending.at(-1)?.dueAtMs ?? Infinity) <= clock.nowMs;

function laterMessages({ next = [], followUp }: Run): Message[] {
  const listed = next.map((_, index): Message => ({ is: 'next', index }));
  return followUp ? [...listed, { is: 'follow-up' }] : listed;
}

/** Plays one run: its message, any that are served beside it, and those that follow. */
export async function play(run: Run, options: PlayOptions): Promise<Played> {
  const { loop, tools } = options;
  if (loop.reset) await reset(options, loop.reset);
  // An hour is long enough for a circuit breaker to close and a rate limiter to refill.
  const startedAtMs = startTimeMs(run.startsAt, clock.nowMs + (hasPlayed ? HOUR_MS : 0));
  hasPlayed = true;
  clock.moveTo(startedAtMs);
  if (hasOverdueTimers()) await fireOverdueTimers(options);
  seedRandom(run.seed);
  const scene = sceneFor(run, options);
  const input = { tools, session: {} };
  const guessesBefore = idleGuesses();
  let stage = await (run.beside?.length ? sendTogether(scene, run, input) : sendMessage(scene, { is: 'first' }, input));
  for (const message of laterMessages(run)) {
    // After a pause the caller owes the loop an approval, not a new message.
    if (stage.abandoned || scene.simulator.statusOf(stage.conversation) === 'paused') break;
    clock.moveTo(clock.nowMs + HOUR_MS);
    if (hasOverdueTimers()) await fireOverdueTimers(options);
    stage = await sendMessage(scene, message, input);
  }
  const traces = scene.simulator.traces();
  return { scene, traces, startedAtMs, guessedIdle: idleGuesses() > guessesBefore };
}
