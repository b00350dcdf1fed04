import type { Loose } from '../../json.js';
import { faultKinds, type Run } from '../../scenario/scenario.js';
import type { Message } from '../../simulator/protocol.js';
import { clock } from './clock/clock.js';
import { drive } from './clock/idle.js';
import { runIn, setLiveStage } from './context.js';
import { EXITED } from './escapes.js';
import { collectThreadBlocks } from './guard/report.js';
import { runLoop } from './outcome/run-loop.js';
import { Overlap } from './overlap.js';
import { Stage, type Scene } from './stage.js';

/** How long a process takes to come back after a crash. */
const RESTART_MS = 60_000;

function begin(stage: Stage, action: () => Promise<unknown>): void {
  runIn({ stage }, action).catch((error) => stage.fail(error));
}

function tidyUp(stages: readonly Stage[]): void {
  collectThreadBlocks();
  clock.sweep();
  for (const { harnessError } of stages) if (harnessError && harnessError !== EXITED) throw harnessError;
}

/** Runs `action` on a stage until it has ended and its timers have run out. */
export async function perform(stage: Stage, action: () => Promise<unknown>): Promise<void> {
  setLiveStage(stage);
  const driven = drive(stage);
  begin(stage, action);
  await driven;
  tidyUp([stage]);
}

/** Approves and resumes for as long as the simulator says. Returns the stage that the run ended on. */
async function continueRun(stopped: Stage, input: Loose): Promise<Stage> {
  const { scene } = stopped;
  if (stopped.hasCrashed) clock.moveTo(clock.nowMs + RESTART_MS);
  const stage = stopped.hasCrashed ? new Stage(scene, stopped) : stopped;
  const next = stage.tell({ type: 'over' });
  if (next.do !== 'approve' && next.do !== 'resume') return stage;
  const given = next.do === 'approve' ? { ...input, result: stage.returned, decisions: next.decisions } : input;
  stage.reopen();
  await perform(stage, () => runLoop(stage, given, next.do as 'approve' | 'resume'));
  return continueRun(stage, input);
}

/** Sends one message, and sees its run through to the end. `input` has the tools and the session. */
export async function sendMessage(scene: Scene, message: Message, input: Loose): Promise<Stage> {
  const stage = new Stage(scene, message);
  await perform(stage, () => runLoop(stage, input));
  return scene.loop.approve || stage.hasCrashed ? continueRun(stage, input) : stage;
}

/** Sends the run's message and its neighbours', each in a session of its own. Returns the stage of the first. */
export async function sendTogether(scene: Scene, run: Run, input: Loose): Promise<Stage> {
  const overlap = new Overlap(scene.patient);
  const healthy: Stage[] = [];
  const send = (message: Message, played: Run, session: object): void => {
    const stage = new Stage(scene, message);
    overlap.stages.push(stage);
    if (faultKinds({ ...played, beside: [], next: [] }).length === 0) healthy.push(stage);
    setLiveStage(overlap.stages[0], overlap.stages);
    begin(stage, () => runLoop(stage, { ...input, session }));
  };
  const driven = drive(overlap);
  send({ is: 'first' }, run, input.session);
  for (const [index, neighbour] of (run.beside ?? []).entries())
    overlap.schedule(neighbour.afterMs ?? 0, () => send({ is: 'beside', index }, neighbour, {}));
  await driven;
  tidyUp(overlap.stages);
  // Only the same run by itself can show that its neighbours were the cause.
  for (const { conversation: index } of healthy)
    if (scene.simulator.statusOf(index) !== 'answered')
      await sendMessage(scene, { is: 'alone', index }, { ...input, session: {} });
  return overlap.stages[0] as Stage;
}
