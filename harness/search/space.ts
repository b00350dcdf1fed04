import { FAULTS, specOf, type Slot } from '../scenario/faults/index.js';
import type { Contract, Profile } from '../trace/contract.js';

const MAX_PHASES = 6;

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
};

export interface Wishes {
  readonly gateway: boolean;
  readonly conversation: boolean;
  /** How many functions and routes the loop file names. */
  readonly wrapped: number;
  readonly customFaults: readonly string[];
  readonly skips: (kind: string) => boolean;
}

export function spaceFor(
  { limits, cancellable, usesModel, effects }: Contract,
  profile: Profile,
  wishes: Wishes,
): Space {
  const faultable = profile.directSites.length > 0 || profile.tools.some(({ sites }) => sites.length > 0);
  const applies = (kind: string): boolean => {
    const { slot } = specOf(kind);
    if (kind === 'caller.abort') return cancellable;
    if (slot === 'tool') return faultable;
    if (kind.startsWith('gateway.') && !wishes.gateway) return false;
    if ((slot === 'args' || slot === 'structure') && profile.tools.length === 0) return false;
    return kind in FAULTS ? profile.sendable.includes(kind) : usesModel;
  };
  const offeredFirst = profile.tools.filter(({ via }) => via.length === 0);
  return {
    kinds: [...Object.keys(FAULTS), ...wishes.customFaults].filter((kind) => applies(kind) && !wishes.skips(kind)),
    tools: profile.tools.length,
    sites: Math.max(1, ...profile.tools.map(({ sites }) => sites.length)),
    fallbacks: wishes.wrapped > 1,
    steps: limits.steps ?? profile.cap ?? DEFAULT_SPACE.steps,
    toolAttempts: limits.toolAttempts ?? DEFAULT_SPACE.toolAttempts,
    modelAttempts: limits.modelAttempts ?? DEFAULT_SPACE.modelAttempts,
    phases: Math.min(profile.phases, MAX_PHASES),
    sideRequests: profile.offersTools ? profile.sideRequests : 0,
    directRuns: profile.directSites.length,
    subAgents: offeredFirst.filter(({ delegates }) => delegates).map(({ name }) => name),
    effects: offeredFirst
      .filter(({ name, sites }) => [name, ...sites].some((known) => effects.includes(known)))
      .map(({ name }) => name),
    streams: profile.streams,
    conversation: wishes.conversation,
  };
}

export function kindsIn({ kinds }: Pick<Space, 'kinds'>, slot: Slot): string[] {
  return kinds.filter((kind) => specOf(kind).slot === slot);
}
