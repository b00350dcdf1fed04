import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import type { Loose } from '../json.js';
import { fitsSchema, normaliseSchema } from './schema.js';
import { PLACEHOLDER_TOKEN } from './token.js';
import { valueFor } from './values.js';

const DISTINCT_ORDINALS = 256;

/** Generates JSON for one schema. Each template is built and validated once, then reused with a new token. */
export class Templates {
  readonly schema: Loose;
  readonly #built = new Map<string, string>();

  constructor(
    schema: unknown,
    private readonly requiredOnly = false,
  ) {
    this.schema = normaliseSchema(schema);
  }

  /** JSON text that holds the placeholder token, where the schema has room for one. */
  text(ordinal: number, edge?: number): string {
    const plain = this.#template(0);
    const fallback = plain.includes(PLACEHOLDER_TOKEN)
      ? plain
      : this.#template(ordinal % DISTINCT_ORDINALS, undefined, plain);
    return edge === undefined ? fallback : this.#template(0, edge, fallback);
  }

  #template(ordinal: number, edge?: number, fallback?: string): string {
    const key = `${ordinal}/${edge}`;
    let text = this.#built.get(key);
    if (text === undefined) {
      const value = valueFor(this.schema, {
        ordinal,
        requiredOnly: this.requiredOnly,
        choose: edge === undefined ? undefined : chooser(edge),
      });
      text = fallback !== undefined && fitsSchema(this.schema, value) === false ? fallback : JSON.stringify(value);
      this.#built.set(key, text);
    }
    return text;
  }
}

function chooser(seed: number): (count: number) => number {
  const generator = xoroshiro128plus(Math.imul(seed + 1, 0x9e3779b1));
  generator.jump();
  return (count) => uniformInt(generator, 0, count - 1);
}
