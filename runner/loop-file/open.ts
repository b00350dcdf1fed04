import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { NoVerdictError, StoppedError } from '../../harness/no-verdict.js';
import type { LocatedBlock } from '../../harness/search/judged.js';
import { probe, type Probed } from '../../harness/search/probe/probe.js';
import { collectSecrets } from '../../harness/secrets/sources.js';
import { skipsTool, type Contract } from '../../harness/trace/contract.js';
import type { ReachTarget } from '../../harness/hosts/node/loader/instrument.js';
import { PROPERTIES } from '../../properties/index.js';
import { inPlay } from '../../properties/verdicts.js';
import type { Settings } from './definition.js';
import { Pool } from '../workers/pool.js';
import type { Progress } from '../progress.js';
import { durationMs, loopSchema, parseWith, type LoopShape } from './schemas.js';
import { shownPath, type Started } from '../workers/start.js';
import { faultSkipper, knownFaults } from './skipped-faults.js';
import { suggest } from './suggest.js';
import { TimeLimit } from '../time-limit.js';
import { WorkerProcess } from '../workers/worker-process.js';
import { EXPECTATIONS } from '../worker/own-properties.js';
import type { Boot } from '../worker/protocol.js';

/** A loop file that has been loaded, checked and probed. */
export interface OpenLoop {
  readonly file: string;
  readonly boot: Boot;
  readonly shape: LoopShape;
  readonly settings: Settings;
  readonly pool: Pool;
  readonly timeLimit: TimeLimit;
  readonly probed: Probed;
  /** The names of the properties in play. */
  readonly properties: readonly string[];
  readonly skipsFault: (kind: string) => boolean;
  readonly blockedAtLoad: readonly LocatedBlock[];
}

function reachTargets({ reach = [] }: LoopShape, loopFolder: string): ReachTarget[] {
  return reach.map((entry) => {
    const [, given = '', name = ''] = /^(.*)#(.*)$/.exec(entry) ?? [];
    const path = resolve(loopFolder, given);
    // TypeScript imports name the file that will exist after compiling, or no extension at all.
    const found = [path.replace(/\.([cm]?)js$/, '.$1ts'), `${path}.ts`, `${path}.js`, path].find(existsSync);
    if (!found)
      throw new NoVerdictError(
        `\`reach\` names ${given}, which does not exist. Its paths start from the loop file's folder.`,
      );
    return { path: realpathSync(found), name };
  });
}

/** `allow`, `env` and `reach` must be in force before any user module loads, so a loop file that has them loads twice. */
async function load(
  started: Started,
  file: string,
  timeLimit: TimeLimit,
): Promise<Started & { shape: LoopShape; blocked: readonly LocatedBlock[] }> {
  let { boot, worker } = started;
  const untilLoaded = () => timeLimit.watch(worker.loaded, () => timeLimit.interrupted && void worker.kill());
  const restart = async (change: Partial<Boot>) => {
    await worker.kill();
    boot = { ...boot, ...change };
    worker = new WorkerProcess(boot);
    return untilLoaded();
  };
  try {
    let loaded = await untilLoaded();
    if (loaded.error && !timeLimit.interrupted) {
      const { allow, env } = loopSchema.shape;
      const { data } = z.object({ allow, env }).safeParse(await (await import('./peek.js')).peekAtLoop(boot));
      if (data?.allow || data?.env) loaded = await restart({ allow: data.allow ?? {}, env: data.env ?? {} });
    }
    const check = (): LoopShape => {
      const blocks = loaded.blocked
        .map(({ target, remedy }) => ` loopcheck blocked "${target}"; it would pass with ${remedy}.`)
        .join('');
      if (loaded.error) throw new NoVerdictError(`${file}: ${loaded.error}${blocks}`);
      return parseWith(loopSchema, loaded.shape, file);
    };
    const shape = check();
    const wanted = { allow: shape.allow ?? {}, env: shape.env ?? {}, reach: reachTargets(shape, dirname(boot.file)) };
    if (JSON.stringify(wanted) !== JSON.stringify({ allow: boot.allow, env: boot.env, reach: boot.reach }))
      loaded = await restart(wanted);
    return { boot, worker, shape: check(), blocked: loaded.blocked };
  } catch (error) {
    await worker.kill();
    throw error;
  }
}

function propertiesInPlay(shape: LoopShape, contract: Contract, skip: readonly string[]): string[] {
  const own = [
    ...Object.keys(shape.properties ?? {}),
    ...(Object.values(shape.scenarios ?? {}).some(({ expect }) => expect) ? [EXPECTATIONS] : []),
  ];
  const known = [...PROPERTIES.map(({ name }) => name), ...own];
  const taken = known.find((name, index) => known.indexOf(name) !== index);
  if (taken) throw new NoVerdictError(`The loop file's property "${taken}" has the name of a built-in one. Rename it.`);
  const unknown = skip.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new NoVerdictError(
      `There is no property "${unknown}" to skip. ${suggest(unknown, known, '`loopcheck list` names them.')}`,
    );
  return [...inPlay(PROPERTIES, contract).map(({ name }) => name), ...own].filter((name) => !skip.includes(name));
}

/** A name that matches no tool would leave a real body running, or a promise unchecked. */
function checkToolNames(
  shape: LoopShape,
  { profile }: Probed,
  reach: readonly ReachTarget[],
  effects: readonly string[],
): void {
  const known = [
    ...profile.tools.flatMap(({ name, sites }) => [name, ...sites]),
    ...profile.directSites,
    ...Object.keys(shape.tools ?? {}),
    ...reach.flatMap(({ name }) => name.split('.')),
  ];
  const unknown = effects.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new NoVerdictError(
      `\`effects\` names "${unknown}", which is no tool of this loop. ${suggest(unknown, [...new Set(known)])}`,
    );
}

function outOfTime({ stoppedAtStep }: Pool): NoVerdictError {
  const where = stoppedAtStep > 1 ? `, in a run that had taken ${stoppedAtStep} steps without ending` : '';
  return new NoVerdictError(
    `The time ran out before the search began, while loopcheck was learning what the loop does${where}. Check that the loop has a step cap, give slow tools a \`standIn\`, or raise --time.`,
  );
}

export interface OpenOptions extends Settings {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** Opens the loop for the length of `use`. No worker outlives it. */
export async function withLoop<T>(
  started: Started,
  { signal, onProgress, ...given }: OpenOptions,
  use: (loop: OpenLoop) => Promise<T>,
): Promise<T> {
  const file = shownPath(started.boot.cwd, started.boot.file);
  const timeLimit = new TimeLimit(signal);
  const report = (phase: Progress['phase']): void =>
    onProgress?.({ phase, runs: 0, done: timeLimit.spent, failures: 0 });
  let pool: Pool | undefined;
  collectSecrets([started.boot.cwd, dirname(started.boot.file)]);
  try {
    const { boot, worker, shape, blocked } = await timeLimit.watch(load(started, file, timeLimit), () =>
      report('loading'),
    );
    const overrides = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    const settings: Settings = { ...shape, ...overrides };
    if (settings.time !== undefined) timeLimit.start(durationMs(settings.time));
    const effects = Array.isArray(shape.effects) ? shape.effects : Object.keys(shape.effects ?? {});
    const contract: Contract = {
      loopFolder: dirname(boot.file),
      limits: shape.limits ?? {},
      endsOn: shape.endsOn ?? {},
      usesModel: shape.model !== false,
      cancellable: shape.cancellable === true,
      concurrent: shape.concurrent === true,
      approves: shape.approve !== undefined,
      resumes: shape.resume !== undefined,
      strict: settings.strict === true,
      gateway: shape.gateway === true,
      skipTool: settings.skipTool ?? [],
      policy: shape.policy,
      effects,
      routers: [],
      requiredOnly: [],
    };
    const { skip = [] } = settings;
    pool = new Pool(boot, worker, { contract, skip });
    const properties = propertiesInPlay(shape, contract, skip);
    const toolKeys = (['tools', 'reach'] as const).filter((key) => Object.keys(shape[key] ?? {}).length > 0);
    const skipsFault = faultSkipper(settings.skipFault ?? [], knownFaults(shape));
    const expectations = {
      usesModel: contract.usesModel,
      toolKeys,
      skipsFault,
      skipsTool: (name: string) => skipsTool(contract, name),
    };
    const closeIfOver = (): unknown => timeLimit.isOver && pool?.close();
    const probed = await timeLimit.watch(probe(pool, expectations), () => {
      report('probing');
      if (timeLimit.interrupted) void pool?.close();
      else if (timeLimit.shrinkingIsOver) pool?.stopJobs();
      closeIfOver();
    });
    if (probed.healthy) checkToolNames(shape, probed, boot.reach, effects);
    pool.setup = {
      contract: { ...contract, profile: probed.profile, routers: probed.routers, requiredOnly: probed.requiredOnly },
      skip,
      healthy: probed.healthy,
    };
    pool.stateNote = probed.stateNote;
    pool.stateful ||= probed.stateNote !== undefined;
    const loop = {
      file,
      boot,
      shape,
      settings,
      pool,
      timeLimit,
      probed,
      properties,
      skipsFault,
      blockedAtLoad: blocked,
    };
    return await timeLimit.watch(use(loop), closeIfOver);
  } catch (error) {
    if (timeLimit.interrupted) throw new StoppedError();
    throw error instanceof StoppedError && pool ? outOfTime(pool) : error;
  } finally {
    await pool?.close();
  }
}
