// Each tool is a command class with a template method, and the outcome is an instance of a result class.
import * as anthropic from './support/anthropic.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, withRetries, withTimeout } from './support/tools.mjs';

class Command {
  constructor(args) {
    this.args = args;
  }

  execute() {
    return withRetries(() => withTimeout(() => this.perform()));
  }
}

class SearchBooks extends Command {
  async perform() {
    return { query: this.args.query, titles: ['Middlemarch'] };
  }
}

class GetLoans extends Command {
  async perform() {
    return { memberId: this.args.memberId, titles: ['Emma'] };
  }
}

class Result {
  #succeeded;

  constructor(succeeded, text) {
    this.#succeeded = succeeded;
    this.text = text;
  }

  isOk() {
    return this.#succeeded;
  }
}

const commands = { search_books: SearchBooks, get_loans: GetLoans };

const answer = (call) => settle(call, () => new commands[call.name](call.args).execute());

export default {
  reach: ['./command-classes.loop.mjs#SearchBooks.perform', './command-classes.loop.mjs#GetLoans.perform'],
  limits,
  async run({ prompt }) {
    const { status, text } = await runLoop(anthropic, prompt, (calls) => Promise.all(calls.map(answer)));
    return new Result(status === 'answered', text);
  },
  outcome: (result) => ({ status: result.isOk() ? 'answered' : 'gave-up', text: result.text }),
};
