export { scenarioArbitrary, scheduleArbitrary, turnArbitrary } from '../harness/search/generate.js';
export type { Space } from '../harness/search/space.js';
