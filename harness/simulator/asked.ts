import type { Need } from '../scenario/faults/spec.js';
import type { RequestRecord } from '../trace/trace.js';
import type { ModelRequest, Wire } from '../wires/wire.js';
import type { Conversation } from './conversation.js';

/** A request that is about to be answered. */
export interface Asked {
  readonly conversation: Conversation;
  readonly wire: Wire;
  readonly request: ModelRequest;
  readonly record: RequestRecord;
}

/** Whether this provider could send such a thing to this request. */
export function meets({ wire, request }: Asked, needs: readonly Need[] = []): boolean {
  return needs.every((need) =>
    need === 'stream' ? request.stream : need === 'no-stream' ? !request.stream : wire.sends(request).includes(need),
  );
}

/** Notes in the history that a fault's moment came, and that this request could not get it. */
export function noteUnsendable({ conversation, wire, request }: Asked, kind: string): undefined {
  conversation.noteUndeliverable(
    `${kind} cannot happen to this ${request.stream ? 'streamed' : 'unstreamed'} ${wire.name} request`,
  );
  return undefined;
}
