import type { Loose } from '../json.js';
import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { gemini } from './gemini.js';
import { interactions } from './interactions.js';
import { responses } from './responses.js';
import type { ModelRequest, Wire } from './wire.js';

export const WIRES: readonly Wire[] = [chat, gemini, responses, anthropic, interactions];

/** Faults that a provider sends only if its wire says so. */
const PARTICULAR =
  /^(?:reply\.(?:refusal|blocked|malformed-call|continuation|pause)|args\.not-|gateway\.|cut-arguments)/;

export function wireFor(path: string, body?: Loose): Wire | undefined {
  return WIRES.find((wire) => wire.matches(path, body));
}

export function canSend(wire: Wire, request: ModelRequest, kind: string): boolean {
  if (kind.startsWith('stream.')) return request.stream;
  if (kind === 'model.cut-body') return !request.stream;
  return !PARTICULAR.test(kind) || wire.sends(request).includes(kind);
}
