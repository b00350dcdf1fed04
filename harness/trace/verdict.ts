import type { Contract } from './contract.js';
import type { Gap } from './gap.js';
import type { Escape, Leftover, RequestRecord, ToolRun, Trace } from './trace.js';

export interface Violation {
  readonly status: 'violated';
  /** Tells this way of breaking the property from others. Part of the signature, so it holds no ids or counts. */
  readonly kind: string;
  readonly message: string;
  readonly fix?: string;
  /** How far past a limit it went. Shrinking makes that as small as it can be, so the most seen is reported too. */
  readonly amount?: number;
  readonly evidence?: RequestRecord | ToolRun | Escape | Leftover;
  /** How much of the evidence's place in the user's code joins the signature. */
  readonly groupBy?: 'function' | 'line';
}

export type Verdict =
  | Violation
  /** `checked` names the parts of the loop file that it held for, where the property has several. */
  | { readonly status: 'held'; readonly checked?: readonly string[] }
  | { readonly status: 'not-exercised' }
  /** The run could not be judged. */
  | { readonly status: 'unknown'; readonly gap: Gap };

export interface Property {
  readonly name: string;
  readonly summary: string;
  /** What turns it on. Absent, it is on by default. */
  readonly enabledBy?: { readonly option: string; readonly test: (contract: Contract) => boolean };
  readonly check: (trace: Trace, contract: Contract) => Verdict;
  /**
   * For a property whose violations blame a fault. Given the same run without faults, it says whether that goes wrong
   * too, in which case this kind of violation is dropped and that run's own stands.
   */
  readonly happensAnyway?: (kind: string, healthy: Trace, contract: Contract) => boolean;
}

export const HELD: Verdict = { status: 'held' };
export const NOT_EXERCISED: Verdict = { status: 'not-exercised' };

export function heldIf(exercised: unknown): Verdict {
  return exercised ? HELD : NOT_EXERCISED;
}

export function violated(violation: Omit<Violation, 'status'>): Violation {
  return { status: 'violated', ...violation };
}
