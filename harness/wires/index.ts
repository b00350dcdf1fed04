import type { Loose } from '../json.js';
import { anthropicWire } from './anthropic.js';
import { chatWire } from './chat.js';
import { geminiWire } from './gemini.js';
import { interactionsWire } from './interactions.js';
import { responsesWire } from './responses.js';
import type { Wire } from './wire.js';

/** Every API that loopcheck speaks, each with an empty memory of what its provider holds. */
export function createWires(): Wire[] {
  return [chatWire(), geminiWire(), responsesWire(), anthropicWire(), interactionsWire()];
}

/** `body` is absent when only the path is known yet. */
export function wireFor(wires: readonly Wire[], path: string, body?: Loose): Wire | undefined {
  return wires.find((wire) => wire.matches(path, body));
}
