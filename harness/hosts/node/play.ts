import { NoVerdictError } from '../../no-verdict.js';
import type { Loose } from '../../json.js';
import type { Scenario } from '../../scenario/scenario.js';
import { nextToken } from '../../scenario/token.js';
import { outcomeOf } from '../../trace/queries.js';
import type { Escape, Moment, Outcome } from '../../trace/trace.js';
import { preview } from './value-summary.js';
import { clock, HOUR_MS } from './clock/clock.js';
import { contexts, setLiveStage } from './context.js';
import { drain } from './outcome/drain.js';
import { EXITED, recordEscape } from './escapes.js';
import { drive } from './clock/idle.js';
import { collectThreadBlocks } from './install.js';
import { neutralModel } from './transports/neutral-model.js';
import { asOutcome, readOutcome } from '../../trace/outcome.js';
import { restartRandom } from './random.js';
import { Stage, type StageOptions } from './stage.js';

const FOLLOW_UP: Scenario = { turns: [{ calls: [{ tool: 0 }] }] };

export interface PlayOptions extends StageOptions {
  /** The loop file's `tools`, wrapped. */
  readonly tools: unknown;
}

// A getter in an object literal is made in V8's old space, where it would keep each run alive until a full collection.
class Settled {
  readonly kind = 'settled';
  readonly #describe: () => string;

  constructor(
    readonly at: Moment,
    readonly outcome: Outcome | undefined,
    describe: () => string,
  ) {
    this.#describe = describe;
  }

  get returned(): string {
    return this.#describe();
  }
}

function settle(stage: Stage, outcome: Outcome | undefined, describe: () => string): void {
  stage.ending ??= new Settled(stage.moment(), outcome, describe);
}

const STAGE = Symbol('stage');
/** Enumerable, so that it survives a spread. Shared, for the same reason that `Settled` is a class. */
const LAZY_SIGNAL = {
  enumerable: true,
  configurable: true,
  get(this: { [STAGE]: Stage }): AbortSignal {
    return this[STAGE].caller.signal;
  },
};

export async function runLoop(stage: Stage, { prompt, tools, session }: Loose): Promise<void> {
  let drained;
  let route: Escape['route'] = 'rejection';
  try {
    const input = Object.defineProperty({ prompt, tools, session, model: neutralModel }, STAGE, { value: stage });
    const returned = await stage.loop.run(Object.defineProperty(input, 'signal', LAZY_SIGNAL));
    route = 'broken-stream';
    drained = await drain(returned);
  } catch (error) {
    if (stage.aborted) return settle(stage, { status: 'cancelled' }, () => preview(error));
    if (stage.loop.throws?.(error))
      return settle(stage, { status: 'gave-up', text: preview(error) }, () => preview(error));
    if (!stage.ending) recordEscape(stage, route, error);
    stage.ending ??= { kind: 'threw', at: stage.moment() };
    return;
  }
  stage.speaksStatus = asOutcome(drained.value) !== undefined;
  const value = drained.streamed || drained.value instanceof Response ? drained.text : drained.value;
  try {
    settle(stage, await readOutcome(drained, stage), () => preview(value));
  } catch (error) {
    settle(stage, undefined, () => `${preview(value)}, on which \`outcome\` threw ${preview(error)}`);
  }
}

/** Runs `action` on a stage until it has ended and its timers have run out. */
async function perform(stage: Stage, action: () => Promise<unknown>): Promise<void> {
  setLiveStage(stage);
  const driven = drive(stage);
  contexts.run({ stage }, action).catch((error) => stage.fail(error));
  await driven;
  collectThreadBlocks();
  clock.sweep();
  if (stage.mishap && stage.mishap !== EXITED) throw stage.mishap;
}

/** Runs user code that is not the loop, such as its imports or `reset`, under the same clock and guard. */
export async function prepare(stage: Stage, what: string, action: () => unknown): Promise<void> {
  await perform(stage, async () => {
    await action();
    settle(stage, undefined, () => '');
  });
  const [escape] = stage.escapes;
  if (escape)
    throw new NoVerdictError(
      `${what} ended in ${escape.route === 'exit' ? '' : `${escape.name}: `}${escape.message}. It must finish cleanly without a terminal or real services.`,
    );
  if (stage.ending?.kind !== 'settled')
    throw new NoVerdictError(`${what} never finished. Look for a top-level await on input, a server or a connection.`);
}

/** Plays one scenario. There is a stage for each message in it. */
export async function play(options: PlayOptions): Promise<Stage[]> {
  const { loop, scenario, tools } = options;
  const session = {};
  const message = async (stageOptions: StageOptions): Promise<Stage> => {
    // Long enough for a circuit breaker to close and a rate limiter to refill.
    clock.moveTo(clock.nowMs + HOUR_MS);
    const overdue = clock.pending.at(-1);
    if (overdue && overdue.dueAtMs <= clock.nowMs) await catchUp(options);
    restartRandom();
    const stage = new Stage(stageOptions);
    await perform(stage, () => {
      stage.abortsDuring('start', 0);
      return runLoop(stage, { prompt: `What do my notes say about the dentist? (${nextToken()})`, tools, session });
    });
    return stage;
  };
  if (loop.reset) {
    await prepare(new Stage({ ...options, scenario: { turns: [] } }), "The loop file's `reset`", loop.reset).catch(
      (error) => {
        throw error instanceof NoVerdictError
          ? error
          : new NoVerdictError(
              `The loop file's \`reset\` threw ${preview(error)}. It must succeed before every scenario.`,
            );
      },
    );
  }
  const first = await message(options);
  // After a pause the caller owes the loop an approval, not a new message.
  if (!scenario.followUp || first.abandoned || outcomeOf(first.trace())?.status === 'paused') return [first];
  return [first, await message({ ...options, scenario: FOLLOW_UP, followUp: true })];
}

/** Fires each background timer that the jump has passed, once, before the next run begins. */
async function catchUp(options: StageOptions): Promise<void> {
  const stage = new Stage({ ...options, scenario: { turns: [] }, loading: true });
  const overdue = clock.pending.filter((timer) => timer.dueAtMs <= clock.nowMs);
  setLiveStage(stage);
  await drive({
    patient: false,
    onVirtualTime: true,
    stuck: false,
    hurried: options.hurrying === true,
    step() {
      const timer = overdue.pop();
      if (timer && clock.pending.includes(timer)) stage.fire(timer);
      return timer !== undefined;
    },
  });
}
