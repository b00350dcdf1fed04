import type { Failure } from 'loopcheck';

type Versions = Readonly<Record<string, string>>;

/** A publicly reported bug in a published SDK. */
export interface FieldCase {
  readonly name: string;
  readonly report: string;
  readonly agent: string;
  readonly buggy: Versions;
  /** What changes in the release that fixes it, if there is one. */
  readonly fixedBy?: Versions;
  readonly gateway?: boolean;
  /** Recognises this bug among the failures. The search never sees it. */
  readonly isSymptom: (failure: Failure) => boolean;
}

const mentions = ({ scenario }: Failure, text: string): boolean => JSON.stringify(scenario).includes(text);

export const cases: FieldCase[] = [
  {
    name: 'an empty delta runs a tool twice',
    report: 'https://github.com/vercel/ai/issues/3953',
    agent: 'ai-stream',
    buggy: { '@ai-sdk/openai': '1.0.5', ai: '4.0.9', zod: '3.25.76' },
    fixedBy: { '@ai-sdk/openai': '1.0.6' },
    isSymptom: ({ signature }) =>
      /^(?:runs-calls-once|retry-cap \| tool|valid-transcript \| duplicate-id)/.test(signature),
  },
  {
    name: 'empty call ids are sent back',
    report: 'https://github.com/openai/openai-node/issues/1528',
    agent: 'openai',
    buggy: { openai: '6.45.0' },
    fixedBy: { openai: '6.46.0' },
    gateway: true,
    isSymptom: (failure) => failure.property === 'valid-transcript' && mentions(failure, 'gateway.empty-id'),
  },
  {
    name: 'cut arguments are repaired and run',
    report: 'https://github.com/langchain-ai/langchainjs/issues/11469',
    agent: 'langchain',
    buggy: {
      '@langchain/core': '1.5.1',
      '@langchain/langgraph': '1.7.5',
      '@langchain/openai': '1.8.5',
      langchain: '1.6.7',
      zod: '4.6.7',
    },
    isSymptom: ({ property }) => property === 'no-half-calls',
  },
  {
    name: 'an abort does not end a hung tool',
    report: 'https://github.com/vercel/ai/issues/15430',
    agent: 'ai-stream',
    buggy: { '@ai-sdk/openai': '4.0.85', ai: '7.0.129', zod: '4.1.12' },
    fixedBy: { '@ai-sdk/openai': '4.0.86', ai: '7.0.130' },
    isSymptom: (failure) => failure.property === 'terminates' && mentions(failure, '"abort"'),
  },
  {
    name: 'a caught error is also an unhandled rejection',
    report: 'https://github.com/anthropics/anthropic-sdk-typescript/pull/824',
    agent: 'anthropic',
    buggy: { '@anthropic-ai/sdk': '0.65.0', zod: '4.1.12' },
    fixedBy: { '@anthropic-ai/sdk': '0.66.0' },
    isSymptom: ({ signature }) => signature.startsWith('never-throws | unhandled-rejection'),
  },
  {
    name: 'an undefined result has no content',
    report: 'https://github.com/vercel/ai/issues/5535',
    agent: 'ai-generate',
    buggy: { '@ai-sdk/openai': '2.0.0-beta.13', ai: '5.0.0-beta.32', zod: '3.25.76' },
    fixedBy: { ai: '5.0.0-beta.33' },
    isSymptom: (failure) => failure.property === 'valid-transcript' && mentions(failure, 'tool.no-result'),
  },
];
