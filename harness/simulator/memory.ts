import { Recent } from '../recent.js';
import { Templates } from '../scenario/arguments.js';
import { TOKEN_COUNT, tokenFor } from '../scenario/token.js';
import { createWires } from '../wires/index.js';

/**
 * What lasts from one scenario to the next. A host makes one for each process that holds a loop, since the loop may
 * keep a cache or a history too.
 */
export class Memory {
  readonly wires = createWires();
  readonly #templates = new Recent<Templates>(1000);
  #tokens = 0;
  #ids = 0;

  /** Tokens do not repeat, or a loop's cache would answer in the tool's place. */
  nextToken(): string {
    this.#tokens = (this.#tokens % (TOKEN_COUNT - 1)) + 1;
    return tokenFor(this.#tokens);
  }

  nextId(): string {
    return (++this.#ids).toString(36).padStart(8, '0');
  }

  templatesFor(schema: unknown, requiredOnly = false): Templates {
    const key = (requiredOnly ? '!' : '') + JSON.stringify(schema ?? {});
    let templates = this.#templates.get(key);
    if (!templates) this.#templates.set(key, (templates = new Templates(schema, requiredOnly)));
    return templates;
  }
}
