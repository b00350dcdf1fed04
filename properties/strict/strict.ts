import type { Property } from '../../harness/trace/verdict.js';

export const STRICT: Property['enabledBy'] = { option: 'strict', test: ({ strict }) => strict };
