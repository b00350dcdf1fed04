export { scenarioArbitrary, scheduleArbitrary, turnArbitrary } from '../harness/scenario/arbitraries.js';
export type { Space } from '../harness/search/space.js';
