import { entry } from '../json.js';
import { replyFaultSpec, replyPlayOf, type ReplyFault, type ReplyPlay } from '../scenario/faults/reply-faults.js';
import { filler } from '../scenario/filler.js';
import { UNSTREAMED_STYLES, type Call, type Turn } from '../scenario/scenario.js';
import { PLACEHOLDER_TOKEN } from '../scenario/token.js';
import { contextWindowOf } from '../wires/context-windows.js';
import type { ModelReply, ToolSpec } from '../wires/wire.js';
import { meets, noteUnsendable, type Asked } from './asked.js';
import { composeCalls } from './compose-calls.js';

const REFUSED: Turn = { reply: { kind: 'reply.empty' } };
/** What a call costs beside its arguments. */
const CALL_TOKENS = 40;
const LONG_TEXT = ` ${filler(24_000).trimEnd()}`;
const NEAR_WINDOW = 0.95;

const tokensIn = (text: string): number => Math.ceil(text.length / 4);

function answerText({ conversation: { setting }, request, record }: Asked, token: string, more = ''): string {
  const given = setting.loopFile.answer({ side: record.side, tools: [...record.toolNames], body: request.body });
  if (given !== undefined) return typeof given === 'string' ? given : JSON.stringify(given);
  if (request.format === undefined) return `Here is answer ${token}: the café opens at 9 ☕.${more}`;
  return setting.memory.templatesFor(request.format).text(0).replaceAll(PLACEHOLDER_TOKEN, token);
}

function textInPlaceOfCalls({ text, pressure }: ReplyPlay, asked: Asked, token: string): string | undefined {
  switch (text) {
    case undefined:
    case 'answer':
      return answerText(asked, token, pressure === 'long-text' ? LONG_TEXT : '');
    case 'nothing':
      return undefined;
    case 'blank':
      return '';
    case 'refusal':
      return 'I am sorry, but I cannot help with that.';
    case 'part-of-answer': {
      const whole = answerText(asked, token);
      return whole.slice(0, Math.ceil(whole.length * 0.6)).toWellFormed();
    }
  }
}

/** Tools that end the run come last, so that a position picks an ordinary one first. */
function callable({ conversation, request: { tools, choice } }: Asked): ToolSpec[] {
  const allowed =
    choice.mode === 'none' ? [] : tools.filter((tool) => !choice.names || choice.names.includes(tool.name));
  const rank = ({ name }: ToolSpec): number => {
    const status = entry(conversation.setting.contract.endsOn, name);
    return status === undefined ? 0 : status === 'answered' ? 2 : 1;
  };
  return allowed.sort((a, b) => rank(a) - rank(b));
}

/** The turn's calls, as far as the request lets the model make them. */
function plannedCalls(
  { calls = [] }: Turn,
  tools: readonly ToolSpec[],
  { conversation, request }: Asked,
): readonly Call[] {
  if (tools.length === 0) return [];
  if (calls.length > 0) return request.parallel ? calls : calls.slice(0, 1);
  if (request.choice.mode !== 'required') return [];
  const answering = tools.findLastIndex(({ name }) => entry(conversation.setting.contract.endsOn, name));
  return [{ tool: Math.max(answering, 0) }];
}

function sendableFault({ reply }: Turn, callCount: number, asked: Asked): ReplyFault | undefined {
  if (!reply) return undefined;
  const { needs, play } = replyFaultSpec(reply.kind);
  return meets(asked, needs) && callCount >= (play(reply).leastCalls ?? 0) ? reply : noteUnsendable(asked, reply.kind);
}

/** Turns one turn of the scenario into a reply that this provider could send to this request, and records it. */
export function beginReply(scripted: Turn, asked: Asked, replyId: string): ModelReply {
  const { conversation, request, record } = asked;
  // A provider that takes a malformed request with a 200 answers it with nothing.
  const turn = request.refusal ? REFUSED : scripted;
  const tools = callable(asked);
  const planned = plannedCalls(turn, tools, asked);
  const fault = sendableFault(turn, planned.length, asked);
  const play = replyPlayOf(fault);
  const keepsCalls = play.text === undefined || (play.cutsArguments !== undefined && meets(asked, ['cut-arguments']));
  const calls = composeCalls(keepsCalls ? planned : [], tools, play, asked);
  const { styles = [] } = turn;
  if (!request.stream) {
    for (const style of styles)
      if (!UNSTREAMED_STYLES.includes(style)) noteUnsendable(asked, `the "${style}" variation`);
  }
  // A forced call begins the reply, and a structured answer has room for no other text.
  const takesTextBeside = request.format === undefined && request.choice.mode !== 'required';
  const isLong = play.pressure === 'long-text';
  const hasTextBeside = takesTextBeside && (styles.includes('text-beside') || isLong);
  const token = calls.length === 0 || hasTextBeside ? conversation.setting.nextToken() : '';
  let text: string | undefined;
  if (calls.length === 0) text = textInPlaceOfCalls(play, asked, token);
  else if (hasTextBeside) text = `Let me look that up (${token}).${isLong ? LONG_TEXT : ''}`;
  else if (takesTextBeside && styles.includes('blank-beside')) text = '';
  const { finish = 'stop', quirk, claimsCalls } = play;
  const leastInput = play.pressure === 'near-window' ? Math.floor(contextWindowOf(request.model) * NEAR_WINDOW) : 0;
  conversation.record({
    type: 'reply',
    id: record.id,
    calls,
    finish,
    token: token || undefined,
    fault: request.refusal ? undefined : fault,
    styles,
  });
  return {
    id: replyId,
    text,
    calls: calls.map(({ id, tool, argsText, cut }) => ({ id, name: tool, argsText, cut })),
    finish,
    quirk,
    claimsCalls,
    variant: fault?.variant ?? 0,
    styles,
    usage: {
      input: Math.max(leastInput, tokensIn(record.body) + (request.heldTokens ?? 0)),
      output: calls.reduce((sum, { argsText }) => sum + CALL_TOKENS + tokensIn(argsText), tokensIn(text ?? '')),
    },
  };
}
