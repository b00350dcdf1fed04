import { arrayOf, type Loose } from '../json.js';
import { CREATED } from './common.js';

/** A unit vector, the same for any text, so that whatever is searched for is found. */
function vector(dimensions: unknown, usual: number): number[] {
  const length = Math.min(Number(dimensions) || usual, 8192);
  return Array.from({ length }, () => 1 / Math.sqrt(length));
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) && typeof value[0] !== 'number' ? value : [value]);
const geminiEmbedding = (request: unknown): Loose => ({
  values: vector((request as Loose | undefined)?.outputDimensionality, 3072),
});

function openAiEmbeddings({ input, model, dimensions, encoding_format }: Loose): Loose {
  const values = vector(dimensions, /large/.test(model) ? 3072 : 1536);
  const embedding =
    encoding_format === 'base64' ? Buffer.from(new Float32Array(values).buffer).toString('base64') : values;
  const data = listOf(input).map((_, index) => ({ object: 'embedding', index, embedding }));
  return { object: 'list', model, data, usage: { prompt_tokens: 8, total_tokens: 8 } };
}

/** About four characters make a token. */
const tokensIn = (body: Loose): number => Math.ceil(JSON.stringify(body).length / 4);

const ROUTES: readonly [RegExp, (body: Loose, id: string) => unknown][] = [
  [/\/embeddings$/, (body) => ('input' in body ? openAiEmbeddings(body) : undefined)],
  [/:embedContent$/, (body) => ({ embedding: geminiEmbedding(body) })],
  [/:batchEmbedContents$/, (body) => ({ embeddings: arrayOf(body.requests).map(geminiEmbedding) })],
  [
    /embedding[^/]*:predict$/,
    (body) => ({ predictions: arrayOf(body.instances).map(() => ({ embeddings: geminiEmbedding(body.parameters) })) }),
  ],
  [/:countTokens$/, (body) => ({ totalTokens: tokensIn(body) })],
  [/\/messages\/count_tokens$/, (body) => ({ input_tokens: tokensIn(body) })],
  [/\/responses\/input_tokens$/, (body) => ({ object: 'response.input_tokens', input_tokens: tokensIn(body) })],
  [
    /\/v1\/moderations$/,
    ({ input }) => ({
      id: 'modr-0',
      results: listOf(input).map(() => ({ flagged: false, categories: {}, category_scores: {} })),
    }),
  ],
  [
    /\/v1\/conversations$/,
    (_body, id) => ({ id: `conv_${id}`, object: 'conversation', created_at: CREATED, metadata: {} }),
  ],
  [/\/v1\/traces\/ingest$/, () => ({})],
  [
    /^oauth2\.googleapis\.com\/token$|^login\.microsoftonline\.com\/[^/]+\/oauth2\/v2\.0\/token$/,
    () => ({ access_token: 'loopcheck-dummy-token', expires_in: 3600, token_type: 'Bearer' }),
  ],
];

/** How to answer a POST that agents send beside their model requests, given its host and path. */
export function auxiliaryRoute(hostAndPath: string): ((body: Loose, id: string) => unknown) | undefined {
  return ROUTES.find(([pattern]) => pattern.test(hostAndPath))?.[1];
}
