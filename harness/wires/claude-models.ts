import type { Loose } from '../json.js';
import { THOUGHT } from './common.js';
import { signatureFor, signedContent } from './signatures.js';
import type { ModelReply, ModelRequest } from './wire.js';

// What Claude's models do on any of the APIs that serve them.

/** Marks the signature of a block whose text was left out. */
const OMITTED = '-omitted';

/** 0 for a model that is not known by its name, whose rules are then not enforced. */
export function claudeVersion(model: string): number {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d{1,2})(?:[-.](\d)(?!\d))?/.exec(model) ?? [];
  return Number(major) + Number(minor) / 10;
}

/** The thinking that comes first in this reply, if any does. `setting` is the request's `thinking`. */
export function thinkingIn(
  { styles, id }: ModelReply,
  { model, choice }: ModelRequest,
  setting: Loose | undefined,
): { text: string; signature: string } | undefined {
  const version = claudeVersion(model);
  const isOn = setting?.type ? setting.type !== 'disabled' && setting.type !== 'between_tools' : version >= 5;
  // A forced call begins the reply.
  if (!isOn || !styles.includes('thinking') || choice.mode === 'required') return undefined;
  const isOmitted = (setting?.display ?? (version >= 4.7 ? 'omitted' : 'summarized')) === 'omitted';
  return isOmitted
    ? { text: '', signature: signatureFor(id + OMITTED) }
    : { text: THOUGHT, signature: signatureFor(id) };
}

/** Whether a thinking block has no signature, or another text than the one that loopcheck signed. */
export function isThinkingChanged(text: unknown, signature: string): boolean {
  const signed = signedContent(signature);
  return signature === '' || (signed !== undefined && (text ?? '') !== (signed.endsWith(OMITTED) ? '' : THOUGHT));
}

export const THINKING_CHANGED = {
  rule: 'thinking-changed',
  message: 'a thinking block was changed, repeated or stripped of its signature',
};
