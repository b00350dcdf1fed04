import { parseJson } from '../../fixtures/idioms/support/text.js';

/** Closes a cut object, as lenient parsers do. It parses afterwards, but is not what the model meant to send. */
export function repairJson(json: string): string {
  const candidates = ['', '}', '"}', '""}', '":""}'].map((ending) => json + ending);
  return candidates.find((candidate) => parseJson(candidate) !== undefined) ?? json;
}
