// The clock replaces these globals, so loopcheck's own waiting holds on to the originals.

export const realSetTimeout = globalThis.setTimeout;
export const realClearTimeout = globalThis.clearTimeout;
export const realSetInterval = globalThis.setInterval;
export const realSetImmediate = globalThis.setImmediate;
export const RealDate = Date;
export const realNowMs = performance.now.bind(performance);

// oxlint-disable-next-line no-explicit-any
export type AnyFunction = (this: any, ...args: any[]) => any;

/** Replaces a method, keeping its properties, such as the one that `util.promisify` reads. */
export function patch(owner: object, name: string, wrap: (original: AnyFunction) => AnyFunction): void {
  const original = Reflect.get(owner, name) as AnyFunction | undefined;
  if (!original) return;
  const replacement = wrap(original);
  Reflect.set(owner, name, new Proxy(original, { apply: (_original, self, args) => replacement.apply(self, args) }));
}

export function never<T>(): Promise<T> {
  return new Promise(() => {});
}
