/** Loops match these words, since most providers give an overflow no code of its own. */
export const OVERFLOW_MESSAGES = {
  chat: "This model's maximum context length is 128000 tokens. However, your messages resulted in 210000 tokens. Please reduce the length of the messages.",
  responses: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  anthropic: 'prompt is too long: 210000 tokens > 200000 maximum',
  gemini: 'The input token count (1210000) exceeds the maximum number of tokens allowed (1048576).',
  bedrock: 'Input is too long for requested model.',
  mistral: 'Prompt contains 210000 tokens and 0 draft tokens, too large for model with 131072 maximum context length',
  cohere: 'too many tokens: total number of tokens in the prompt cannot exceed 128000 - received 210000.',
};

/** The message of a failure, with an overflow in this provider's own words. */
export function wordedBy(provider: keyof typeof OVERFLOW_MESSAGES, kind: string, message: string): string {
  return kind === 'context-overflow' ? OVERFLOW_MESSAGES[provider] : message;
}
