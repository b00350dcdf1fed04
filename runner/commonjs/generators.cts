import realRequire = require('./real-require.cjs');
import type * as Entry from '../generators.js' with { 'resolution-mode': 'import' };

export type * from '../generators.js' with { 'resolution-mode': 'import' };

const entry: typeof Entry = realRequire('../generators.js');

export const scenarioArbitrary: typeof Entry.scenarioArbitrary = entry.scenarioArbitrary;
export const scheduleArbitrary: typeof Entry.scheduleArbitrary = entry.scheduleArbitrary;
export const turnArbitrary: typeof Entry.turnArbitrary = entry.turnArbitrary;
