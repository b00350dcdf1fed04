import { heldIf, violated, type Property } from '../harness/trace/verdict.js';

const FIXES: Readonly<Record<string, string>> = {
  'unanswered-call':
    'Send exactly one result for every call: also one that failed, was refused, or named an unknown tool.',
  'orphan-result': 'Keep a call and its results together, also when trimming history or retrying.',
  'misplaced-call': 'When trimming history, keep the user turn that a call follows.',
  'duplicate-id': 'Send each call and each result once, and give calls ids of your own where a gateway repeats them.',
  'empty-id': 'Give calls ids of your own where a gateway leaves them empty.',
  'long-id': "Send back the provider's own call id.",
  'malformed-message':
    'Check each message as it is stored: drop an empty reply, and put text in place of an undefined result or {} in place of absent arguments.',
  'mismatched-result': "Copy the call's id and name into its functionResponse.",
  'missing-signature': "Send the model's turn back as it came, instead of rebuilding it from its calls.",
  'missing-reasoning': "Send the reply's output items back as they came, reasoning included.",
  'thinking-changed': 'Send thinking blocks back as they came, or drop them whole.',
  'forged-signature': 'Send each signature back exactly as it came, or drop the block that holds it.',
  'foreign-id': "Send back the provider's own call id.",
  'foreign-item':
    "Send the reply's output items back with only the API's own fields, and each result as a function_call_output.",
  'misplaced-message': 'Put what you want to add in the tool result, or after the next assistant message.',
  'pause-not-resumed':
    'After pause_turn, send the history again as it is, or drop the unfinished server_tool_use block.',
  'no-tool-config': 'Keep toolConfig in every request whose history has calls, also the last.',
  'unknown-reference': 'Refer only to replies that the provider stored.',
  'ends-with-model': 'Add a user message before asking again.',
};

export const validTranscript: Property = {
  name: 'valid-transcript',
  summary: 'The provider would accept every request: each call has exactly one well-formed result.',
  check({ requests, calls, followUp }) {
    const request = requests.find(({ refusal }) => refusal);
    if (!request?.refusal) return heldIf(requests.length > 1 || followUp);
    const { rule, message, callId, callName } = request.refusal;
    const call = calls.findLast(({ id, tool, result }) => id === callId && tool === callName && !result);
    // Dropping a call before it runs and dropping its result are different slips.
    const unanswered = call?.request?.reply?.calls.filter(({ result }) => !result) ?? [];
    const detail = unanswered.some(({ twins }) => twins.some(({ runs }) => runs.length === 0))
      ? ', never run'
      : rule === 'malformed-message'
        ? `: ${message.replace(/"[^"]*"/g, '')}`
        : '';
    return violated({
      kind: rule + detail,
      message: `${request.wire} would refuse this history: ${message}.`,
      fix: FIXES[rule],
      evidence: request,
    });
  },
};
