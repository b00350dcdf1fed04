import { FAULTS, specOf } from '../scenario/faults/index.js';
import { DEFAULT_SPACE, type Space } from '../scenario/space.js';
import type { Contract, Profile } from '../trace/contract.js';

const MAX_PHASES = 6;

export interface Wishes {
  readonly conversation: boolean;
  /** How many functions and routes the loop file names. */
  readonly wrapped: number;
  readonly customFaults: readonly string[];
  readonly skips: (kind: string) => boolean;
}

export function spaceFor(
  { limits, cancellable, concurrent, resumes, usesModel, effects, gateway }: Contract,
  profile: Profile,
  wishes: Wishes,
): Space {
  const faultable = profile.directSites.length > 0 || profile.tools.some(({ sites }) => sites.length > 0);
  const applies = (kind: string): boolean => {
    const { slot } = specOf(kind);
    if (kind === 'caller.abort') return cancellable;
    if (kind === 'caller.leave') return cancellable && profile.outcome.streamed;
    if (kind === 'caller.crash') return resumes;
    if (slot === 'tool') return faultable;
    if (kind.startsWith('gateway.') && !gateway) return false;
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
    concurrent,
    approvals: offeredFirst.filter(({ gatedSites }) => gatedSites).map(({ name }) => name),
  };
}
