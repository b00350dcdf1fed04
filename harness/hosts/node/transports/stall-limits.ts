import { isObject } from '../../../json.js';
import type { Phase } from './exchange.js';

/** Node's `fetch` gives up on headers, or on a silent body, after this long. A dispatcher keeps that unless it says otherwise. */
const UNDICI_LIMIT_MS = 300_000;
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** undici keeps its settings under symbols: in `options`, by themselves, or in the agent inside a proxy's. */
function settingIn(holder: unknown, phase: Phase, depth = 0): number | undefined {
  if (!isObject(holder) || depth > 2) return undefined;
  if (typeof holder[`${phase}Timeout`] === 'number') return holder[`${phase}Timeout`];
  for (const key of Object.getOwnPropertySymbols(holder)) {
    const value = Object.getOwnPropertyDescriptor(holder, key)?.value;
    const setting = key.description === `${phase} timeout` ? value : settingIn(value, phase, depth + 1);
    if (typeof setting === 'number') return setting;
  }
  return undefined;
}

/** A dispatcher may wrap another only to set the limit, as Google's SDK does. Calling it would open a connection. */
function settingInSource(dispatcher: unknown, phase: Phase): number | undefined {
  const [, written] =
    new RegExp(`${phase}Timeout:\\s*(\\d[\\d_e]*)\\s*[,}]`).exec(
      String((dispatcher as { dispatch?: unknown })?.dispatch),
    ) ?? [];
  return written === undefined ? undefined : Number(written.replaceAll('_', ''));
}

export function stallLimitMs(phase: Phase, own: unknown): number {
  const dispatcher = own ?? Reflect.get(globalThis, GLOBAL_DISPATCHER);
  const limitMs = settingIn(dispatcher, phase) ?? settingInSource(dispatcher, phase) ?? UNDICI_LIMIT_MS;
  return limitMs === 0 ? Infinity : limitMs;
}
