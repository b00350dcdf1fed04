import realRequire = require('./real-require.cjs');
import type * as Entry from '../vitest.js' with { 'resolution-mode': 'import' };

export type * from '../vitest.js' with { 'resolution-mode': 'import' };

const entry: typeof Entry = realRequire('../vitest.js');

export const testLoop: typeof Entry.testLoop = entry.testLoop;
export const testScenario: typeof Entry.testScenario = entry.testScenario;
