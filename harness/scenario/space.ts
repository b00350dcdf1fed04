import { FAULTS } from './faults/index.js';

/** The scenarios that can mean something to one loop. */
export interface Space {
  /** The fault kinds in play. */
  readonly kinds: readonly string[];
  /** How many tools a request may offer. With none, the model only answers. */
  readonly tools: number;
  /** The most functions or routes that one tool runs. */
  readonly sites: number;
  /** A failing tool may be replaced by another. */
  readonly fallbacks: boolean;
  readonly steps: number;
  readonly toolAttempts: number;
  readonly modelAttempts: number;
  /** Final replies that a run asks for in turn. */
  readonly phases: number;
  readonly sideRequests: number;
  /** Tool runs that no model asks for. */
  readonly directRuns: number;
  /** The tools that hold a sub-agent, by name. */
  readonly subAgents: readonly string[];
  /** The tools whose work must not be done twice, by name. */
  readonly effects: readonly string[];
  readonly streams: boolean;
  readonly conversation: boolean;
  /** One process serves several conversations at once. */
  readonly concurrent: boolean;
  /** The tools whose calls wait for approval, by name. */
  readonly approvals: readonly string[];
}

export const DEFAULT_SPACE: Space = {
  kinds: Object.keys(FAULTS).filter((kind) => !/^(?:gateway|caller)\./.test(kind)),
  tools: 2,
  sites: 1,
  fallbacks: false,
  steps: 4,
  toolAttempts: 3,
  modelAttempts: 3,
  phases: 1,
  sideRequests: 0,
  directRuns: 0,
  subAgents: [],
  effects: [],
  streams: true,
  conversation: false,
  concurrent: false,
  approvals: [],
};
