import realRequire = require('./real-require.cjs');
import type * as Entry from '../index.js' with { 'resolution-mode': 'import' };

export type * from '../index.js' with { 'resolution-mode': 'import' };

const entry: typeof Entry = realRequire('../index.js');

export const defineLoop: typeof Entry.defineLoop = entry.defineLoop;
export const check: typeof Entry.check = entry.check;
export const assertScenario: typeof Entry.assertScenario = entry.assertScenario;
export const commonPolicy: typeof Entry.commonPolicy = entry.commonPolicy;
