/** A map that forgets its oldest entries, so that memory stays flat over a long search. */
export class Recent<Value> extends Map<string, Value> {
  readonly #capacity: number;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  override set(key: string, value: Value): this {
    super.set(key, value);
    // Forgetting in bulk keeps insertion cheap: each new iterator must skip the deleted entries.
    if (this.size >= this.#capacity * 2) {
      for (const old of this.keys()) {
        if (this.size <= this.#capacity) break;
        this.delete(old);
      }
    }
    return this;
  }
}
