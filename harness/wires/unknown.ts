import { isObject } from '../json.js';

const PROMPT_KEYS = ['messages', 'prompt', 'contents', 'input', 'inputs', 'inputText', 'message'];
const MODEL_PATH = /\/(?:models?|deployments)\/|(?:completions?|generate\w*|predictions)$/i;
const SOCKET_PATH = /\/(?:responses|realtime|interactions)$|GenerateContent/;

/** Whether a request that no wire reads is one to a model all the same. */
export function isUnknownModelRequest(path: string, body: unknown, opensWebSocket: boolean): boolean {
  if (opensWebSocket) return SOCKET_PATH.test(path);
  if (!isObject(body) || /embed|rerank|moderation|images|audio/i.test(path)) return false;
  return PROMPT_KEYS.some((key) => key in body) && ('model' in body || 'model_id' in body || MODEL_PATH.test(path));
}
