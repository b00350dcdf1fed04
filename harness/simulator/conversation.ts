import type { Call, Run } from '../scenario/scenario.js';
import type { Contract } from '../trace/contract.js';
import { Fold } from '../trace/fold.js';
import type { Happening, HistoryEntry } from '../trace/history.js';
import { Caller } from './caller.js';
import type { Memory } from './memory.js';
import { Pace } from './pace.js';
import type { LoopFileValues, RunDirective } from './protocol.js';

const NO_DIRECTIVES: readonly RunDirective[] = [];

/** The name and the valid arguments that a scenario's call came to have. */
export interface ResolvedCall {
  readonly tool: Call['tool'];
  readonly argsText?: string;
  readonly schema?: unknown;
}

/** What the conversations of one scenario share. */
export interface Setting {
  readonly history: HistoryEntry[];
  readonly contract: Contract;
  readonly memory: Memory;
  readonly loopFile: LoopFileValues;
  readonly repeatsResults: boolean;
  /** Every token that this scenario has issued. */
  readonly tokens: readonly string[];
  readonly resolved: Map<Call, ResolvedCall>;
  /** The model-side faults that its requests could have met. Filled while probing. */
  readonly sendable: Set<string>;
  /** Why the scenario no longer applies to this loop. */
  stale?: string;
  nextToken(): string;
}

/** What the scenario holds in store for a call, and how much of it has been played. */
export interface CallScript {
  readonly script: Omit<Call, 'tool'>;
  tries: number;
}

/** One message to the loop, as the simulator plays it. It reads the fold to choose what comes next, and never changes it. */
export class Conversation {
  readonly fold: Fold;
  readonly pace = new Pace(this);
  readonly caller = new Caller(this);
  /** By the call's position among the fold's calls. */
  readonly callScripts: CallScript[] = [];
  atMs = 0;
  hugeResults = 0;
  directCalls = 0;
  #directives?: RunDirective[];

  constructor(
    readonly setting: Setting,
    readonly number: number,
    readonly run: Run,
    /** It is not the loop that runs, but its imports or the loop file's `reset`. */
    readonly loading: boolean,
    /** It overlaps with others, or repeats one that did. */
    readonly isSideBySide: boolean,
  ) {
    this.fold = new Fold(setting.contract);
  }

  record(what: Happening): void {
    this.setting.history.push({ conversation: this.number, atMs: this.atMs, what });
    this.fold.add(this.atMs, what);
    if (what.type !== 'blocked' && what.type !== 'thrown') this.pace.noteActivity();
  }

  direct(directive: RunDirective): void {
    (this.#directives ??= []).push(directive);
  }

  takeDirectives(): readonly RunDirective[] {
    const directives = this.#directives ?? NO_DIRECTIVES;
    this.#directives = undefined;
    return directives;
  }

  noteUndeliverable(what: string): void {
    this.record({ type: 'undeliverable', what });
  }
}
