// An emitter that drives itself: each event's listener does one piece of work and emits the next event.
import { EventEmitter } from 'node:events';
import { ask, begin, exchange } from './support/gemini.mjs';
import { runCalls, tools } from './support/tools.mjs';

class Agent extends EventEmitter {
  steps = 0;

  constructor(prompt, tools) {
    super({ captureRejections: true });
    this.history = begin(prompt);
    this.tools = tools;
    this.on('think', this.think).on('act', this.act);
    // The caller needs a moment to attach its listeners.
    process.nextTick(() => this.emit('think'));
  }

  async think() {
    if (++this.steps > 5) throw new Error('That took too many steps.');
    const reply = await ask(this.history);
    if (reply.problem) throw new Error(reply.problem);
    if (reply.answer) this.emit('answer', reply.answer);
    else this.emit('act', reply);
  }

  async act(reply) {
    this.history.push(...exchange(reply, await runCalls(this.tools, reply.calls)));
    this.emit('think');
  }
}

export default {
  tools,
  limits: { steps: 5, toolAttempts: 2, modelAttempts: 3 },
  run: ({ prompt, tools }) => new Agent(prompt, tools),
};
