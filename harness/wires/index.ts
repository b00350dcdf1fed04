import type { Loose } from '../json.js';
import { aiGatewayWire } from './ai-gateway.js';
import { anthropicWire } from './anthropic.js';
import { bedrockInvokeWire, converseWire } from './bedrock.js';
import { chatWire } from './chat.js';
import { cohereWire } from './cohere.js';
import { geminiWire } from './gemini.js';
import { interactionsWire } from './interactions.js';
import { mistralWire } from './mistral.js';
import { ollamaWire } from './ollama.js';
import { responsesWire } from './responses.js';
import type { Address, Jobs, Wire } from './wire.js';

/** Every API that loopcheck speaks, each with an empty memory of what its provider holds. */
export function createWires(): Wire[] {
  // Mistral shares its path with Chat Completions, so it must come first.
  return [
    mistralWire(),
    chatWire(),
    geminiWire(),
    responsesWire(),
    anthropicWire(),
    interactionsWire(),
    converseWire(),
    bedrockInvokeWire(),
    aiGatewayWire(),
    ollamaWire(),
    cohereWire(),
  ];
}

/** `body` is absent when only the address is known yet. */
export function wireFor(wires: readonly Wire[], address: Address, body?: Loose): Wire | undefined {
  return wires.find((wire) => wire.matches(address, body));
}

export function jobAskedAfter(wires: readonly Wire[], path: string): ReturnType<Jobs['askedAfter']> {
  return wires.map((wire) => wire.jobs?.askedAfter(path)).find(Boolean);
}
