import { describe, expect, test } from 'vitest';
import { createWires, wireFor } from '../harness/wires/index.js';

const wires = createWires();
const read = (path, body, host) => wireFor(wires, { path, host }, body).read({ path, host }, body);
const ruleFor = (path, body, host) => read(path, body, host).refusal?.rule;

/** Has the wire hold a reply with one call, as it does when it sends one. */
function hold(path, body, id) {
  const reply = {
    id,
    calls: [{ id: `call_${id}`, name: 'f', argsText: '{}' }],
    finish: 'stop',
    variant: 0,
    styles: ['thinking'],
    usage: { input: 1, output: 1 },
  };
  wireFor(wires, { path }, body).remember(reply, read(path, body), true);
}

describe('Chat Completions', () => {
  const user = { role: 'user', content: 'Hi' };
  const calls = (...ids) => ({
    role: 'assistant',
    content: null,
    tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'f', arguments: '{' } })),
  });
  const changed = (fields) => ({ role: 'assistant', tool_calls: [{ ...calls('a').tool_calls[0], ...fields }] });
  const result = (tool_call_id, content = '') => ({ role: 'tool', tool_call_id, content });
  test.for([
    [undefined, [user, calls('a', 'b'), result('b'), result('a'), user, user]],
    ['unanswered-call', [user, calls('a', 'b'), result('a'), user, result('b')]],
    ['orphan-result', [user, result('a')]],
    ['duplicate-id', [user, calls('a'), result('a'), result('a')]],
    ['malformed-message', [user, calls('a'), result('a', null)]],
    ['malformed-message', [user, calls()]],
    ['malformed-message', [user, calls('a'), result('a', [{ row: 1 }])]],
    ['malformed-message', [user, changed({ type: undefined }), result('a')]],
    ['malformed-message', [user, changed({ function: { name: 'f', arguments: {} } }), result('a')]],
    ['long-id', [user, calls('a'.repeat(41)), result('a'.repeat(41))]],
  ])('%s', ([rule, messages]) => expect(ruleFor('/openai/deployments/d/chat/completions', { messages })).toBe(rule));

  const id = 'abcDEF123';
  test.for([
    [undefined, [user, calls(id), result(id)]],
    ['foreign-id', [user, calls('call_1'), result('call_1')]],
    ['misplaced-message', [user, calls(id), result(id), user]],
    ['ends-with-model', [user, { role: 'assistant', content: 'So' }]],
  ])('%s on Mistral', ([rule, messages]) =>
    expect(ruleFor('/v1/chat/completions', { messages }, 'api.mistral.ai')).toBe(rule),
  );

  test.for([
    [undefined, [user, calls('a'), result('a')]],
    ['unanswered-call', [user, calls('a'), user]],
  ])('%s on Cohere', ([rule, messages]) => expect(ruleFor('/v2/chat', { model: 'm', messages })).toBe(rule));

  test.for([
    [undefined, [user, changed({ function: { name: 'f', arguments: {} } }), user]],
    ['malformed-message', [user, calls('a'), result('a')]],
    ['malformed-message', [user, result('a', { row: 1 })]],
  ])('%s on Ollama', ([rule, messages]) => expect(ruleFor('/api/chat', { model: 'm', messages })).toBe(rule));
});

describe('Gemini', () => {
  const user = { role: 'user', parts: [{ text: 'Hi' }] };
  const call = (thoughtSignature) => ({
    role: 'model',
    parts: [{ functionCall: { id: 'a', name: 'f' }, thoughtSignature }],
  });
  const result = (id, response = {}) => ({ role: 'user', parts: [{ function_response: { id, name: 'f', response } }] });
  test.for([
    [undefined, '2.5', [user, call(), result()]],
    [undefined, '3', [user, call(), result(), user, call('skip_thought_signature_validator'), result()]],
    ['forged-signature', '3', [user, call('made up'), result('a')]],
    ['malformed-message', '2.5', [user, { ...user, role: 'assistant' }, user]],
    ['malformed-message', '2.5', [{ ...user, role: 'system' }, user]],
    ['malformed-message', '2.5', [{ role: 'user', parts: [{}] }]],
    ['missing-signature', '3', [user, call(), result('a')]],
    ['mismatched-result', '3.5', [user, call('skip_thought_signature_validator'), result()]],
    ['unanswered-call', '2.5', [user, call(), user]],
    ['orphan-result', '2.5', [user, result()]],
    ['misplaced-call', '2.5', [call(), result()]],
    ['malformed-message', '2.5', [user, call(), result('a', 'text')]],
    ['malformed-message', '2.5', [user, { role: 'model' }, user]],
    ['ends-with-model', '3.6', [user, { ...user, role: 'model' }]],
  ])('%s on %s', ([rule, version, contents]) => {
    expect(
      ruleFor(`/v1beta1/projects/p/locations/l/publishers/google/models/gemini-${version}-pro:generateContent`, {
        contents,
      }),
    ).toBe(rule);
  });
});

describe('Responses', () => {
  hold('/responses', { model: 'gpt-5' }, 'kept');
  const made = { type: 'function_call', call_id: 'call_a', name: 'f', arguments: '{}' };
  hold('/responses', { model: 'gpt-5', store: false }, 'unkept');
  const output = (id) => ({ type: 'function_call_output', call_id: `call_${id}`, output: '' });
  const reference = (id) => ({ type: 'item_reference', id });
  test.for([
    [undefined, { previous_response_id: 'resp_kept', input: [output('kept')] }],
    [undefined, { input: [reference('rs_kept'), { id: 'fc_kept0' }, output('kept')] }],
    ['unanswered-call', { previous_response_id: 'resp_kept', input: 'Hi' }],
    ['duplicate-id', { previous_response_id: 'resp_kept', input: [reference('rs_kept'), output('kept')] }],
    ['missing-reasoning', { input: [reference('fc_kept0'), output('kept')] }],
    ['unknown-reference', { previous_response_id: 'resp_unkept', input: [output('unkept')] }],
    ['unknown-reference', { input: [reference('rs_unkept')] }],
    ['orphan-result', { input: [output('kept')] }],
    [undefined, { input: [made, output('a')] }],
    ['foreign-item', { input: [{ role: 'tool', tool_call_id: 'a', content: '' }] }],
    ['foreign-item', { input: [{ ...made, parsed_arguments: {} }, output('a')] }],
    ['malformed-message', { input: [made, { ...output('a'), output: [{ row: 1 }] }] }],
    ['unanswered-call', { input: [{ type: 'shell_call', call_id: 'a', action: {} }] }],
  ])('%s', ([rule, body]) => expect(ruleFor('/v1/responses', body)).toBe(rule));
});

describe('Anthropic', () => {
  const base = { model: 'claude-opus-4-6', max_tokens: 1 };
  hold('/messages', { ...base, thread: { type: 'create' }, tools: [{ name: 'f', input_schema: {} }] }, 'kept');
  const user = (...content) => ({ role: 'user', content });
  const text = { type: 'text', text: 'Hi' };
  const call = (...before) => ({
    role: 'assistant',
    content: [...before, { type: 'tool_use', id: 'a', name: 'f', input: {} }],
  });
  const result = { type: 'tool_result', tool_use_id: 'a' };
  test.for([
    [undefined, [user(text), call(), user(result), user(text)]],
    ['unanswered-call', [user(text), call(), user(text, result)]],
    ['malformed-message', [user(text), call({ ...text, text: ' ' }), user(result)]],
    ['malformed-message', [user(text), call(), user({ ...result, is_error: true })]],
    ['malformed-message', [user(text), { role: 'assistant', content: [] }, user(text)]],
    ['malformed-message', [{ role: 'system', content: 'Be brief.' }, user(text)]],
    [
      'pause-not-resumed',
      [
        user(text),
        { role: 'assistant', content: [{ type: 'server_tool_use', id: 's', name: 'web_search', input: {} }] },
        user(text),
      ],
    ],
    ['forged-signature', [user(text), call({ type: 'thinking', thinking: 'Hm', signature: 'made up' }), user(result)]],
    ['thinking-changed', [user(text), call({ type: 'thinking', thinking: 'Hm' }), user(result)]],
    ['ends-with-model', [user(text), { role: 'assistant', content: 'So' }]],
  ])('%s', ([rule, messages]) => expect(ruleFor('/v1/messages', { ...base, messages })).toBe(rule));

  test('a thread holds its calls and tools', () => {
    const request = read('/v1/messages', {
      ...base,
      thread: { type: 'continue', previous_message_id: 'msg_kept' },
      messages: [user({ ...result, tool_use_id: 'call_kept' })],
    });
    expect([request.refusal, request.tools.map(({ name }) => name)]).toEqual([undefined, ['f']]);
  });

  test("another API's /messages is not taken for it", () =>
    expect(wireFor(wires, { path: '/v1/channels/1/messages' }, { content: 'Hi' })).toBeUndefined());
});

describe('Interactions', () => {
  hold('/interactions', { model: 'm' }, 'kept');
  const input = [{ type: 'function_result', call_id: 'call_kept', result: '' }];
  test.for([
    [undefined, { previous_interaction_id: 'v1_kept', input }],
    ['unanswered-call', { previous_interaction_id: 'v1_kept', input: 'Hi' }],
    ['unknown-reference', { previous_interaction_id: 'v1_other', input }],
    ['orphan-result', { input }],
  ])('%s', ([rule, body]) => expect(ruleFor('/v1/interactions', { model: 'm', ...body })).toBe(rule));
});

describe('Bedrock Converse', () => {
  const user = (...content) => ({ role: 'user', content });
  const asks = user({ text: 'Hi' });
  const call = { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'f', input: {} } }] };
  const result = (...content) => user({ toolResult: { toolUseId: 'a', content } });
  test.for([
    [undefined, [asks, call, result({ json: { rows: [] } })]],
    ['malformed-message', [asks, call, result({ json: [] })]],
    ['malformed-message', [user({ text: ' ' })]],
    ['unanswered-call', [asks, call, asks]],
    ['no-tool-config', [asks, call, result({ text: 'Found.' })], null],
  ])('%s', ([rule, messages, toolConfig = { tools: [] }]) =>
    expect(ruleFor('/model/amazon.nova-pro-v1%3A0/converse', { messages, toolConfig })).toBe(rule),
  );
});

describe('AI Gateway', () => {
  const user = { role: 'user', content: [{ type: 'text', text: 'Hi' }] };
  const call = { role: 'assistant', content: [{ type: 'tool-call', toolCallId: 'a', toolName: 'f', input: {} }] };
  const result = {
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId: 'a', output: { type: 'text', value: '' } }],
  };
  test.for([
    [undefined, [user, call, result]],
    ['unanswered-call', [user, call, user]],
  ])('%s', ([rule, prompt]) => expect(ruleFor('/v4/ai/language-model', { prompt })).toBe(rule));
});
