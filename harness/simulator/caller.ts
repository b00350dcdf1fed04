import { parseJson } from '../json.js';
import { STOPS, type CallerAct, type Run, type StopPoint } from '../scenario/scenario.js';
import type { Contract } from '../trace/contract.js';
import type { Fold } from '../trace/fold.js';
import type { Decision, Happening } from '../trace/history.js';
import type { CallRecord } from '../trace/trace.js';
import type { NextDirective, RunDirective } from './protocol.js';

/** A model that never stops calling would otherwise be approved for ever. */
const MAX_APPROVALS = 6;
const END: NextDirective = { do: 'end' };

/** The part of a conversation that its caller needs. */
interface Called {
  readonly setting: { readonly contract: Contract };
  readonly run: Run;
  readonly fold: Fold;
  /** Its run is not continued after a pause. */
  readonly isSideBySide: boolean;
  readonly callScripts: readonly { readonly script: { readonly refused?: boolean } }[];
  record(what: Happening): void;
  direct(directive: RunDirective): void;
}

/** Plays the loop's caller, who may abort, stop reading, crash, resume, and approve or refuse. */
export class Caller {
  readonly #conversation: Called;
  readonly #chances = { abort: 0, leave: 0, crash: 0 };
  #hasResumed = false;
  #approvals = 0;

  constructor(conversation: Called) {
    this.#conversation = conversation;
  }

  /** Called at each moment of this kind. If it is the scenario's, the caller acts after `afterMs`. */
  offer(during: StopPoint, afterMs: number): boolean {
    const { run } = this.#conversation;
    let acts = false;
    for (const act of STOPS) {
      const stop = run[act];
      if (stop?.during !== during || this.#chances[act]++ !== (stop.skip ?? 0)) continue;
      acts = true;
      // A reader leaves at the next thing that it reads, so it need not wait.
      if (afterMs === 0 || act === 'leave') this.act(act);
      else this.#conversation.direct({ do: 'schedule', act, afterMs });
    }
    return acts;
  }

  act(act: CallerAct): void {
    const conversation = this.#conversation;
    if (conversation.fold.ending) return;
    if (act !== 'leave') conversation.record({ type: act });
    conversation.direct({ do: act });
  }

  /** The calls that a paused run waits on. Until the probe has shown which tools pause it, that is any that has not run. */
  #waiting(): CallRecord[] {
    const { callLabels, requestLabels } = this.#conversation.fold;
    const open = requestLabels.open.filter(
      ({ request, delivered, result }) => request && delivered !== 'none' && !result,
    );
    const hasRun = ({ runs }: CallRecord): boolean => runs.some(({ ending, fault }) => ending === 'returned' || fault);
    const known = open.filter((call) => callLabels.profileOf(call)?.gatedSites && !(call.decision && hasRun(call)));
    // A rule for approval may itself look something up, so even a call that has run something may be waiting.
    return [known, open.filter((call) => !hasRun(call))].find(({ length }) => length > 0) ?? open;
  }

  #decide(call: CallRecord): Decision {
    const { fold, callScripts } = this.#conversation;
    const position = fold.callLabels.calls.indexOf(call);
    // The loop may not have asked about a call with other arguments than the probe's.
    const isAskedAbout = Boolean(fold.callLabels.profileOf(call)?.gatedSites?.length) && !call.edgy && !call.fault;
    return { call: position, approved: !(isAskedAbout && callScripts[position]?.script.refused) };
  }

  /** What the caller does once the run has ended, paused or crashed. */
  next(): NextDirective {
    const conversation = this.#conversation;
    const { fold, setting } = conversation;
    if (fold.crash && !this.#hasResumed) {
      this.#hasResumed = true;
      conversation.record({ type: 'continued' });
      return { do: 'resume' };
    }
    const isPaused = fold.ending?.kind === 'settled' && fold.ending.outcome?.status === 'paused';
    if (!isPaused || !setting.contract.approves || conversation.isSideBySide || fold.abort) return END;
    if (this.#approvals++ >= MAX_APPROVALS) return END;
    const waiting = this.#waiting();
    const decisions = waiting.map((call) => this.#decide(call));
    conversation.record({ type: 'continued', decisions });
    return {
      do: 'approve',
      decisions: waiting.map(({ id, tool, argsText }, index) => ({
        id,
        tool,
        args: parseJson(argsText),
        approved: decisions[index]?.approved === true,
      })),
    };
  }
}
