import * as z from 'zod';
import { NoVerdictError } from '../../harness/no-verdict.js';
import { count } from '../../harness/trace/words.js';
import type { Observation } from '../../harness/hosts/node/observe.js';
import { describeSummary, summarise, type PromptSummary } from '../../reports/observations.js';
import { withLoop, type OpenLoop } from '../loop-file/open.js';
import { ProviderGate } from '../workers/provider-gate.js';
import { asFlag, parseWith } from '../loop-file/schemas.js';
import { startLoop } from '../workers/start.js';
import { FORMAT_VERSION, readText, writeJson } from '../stored/stored.js';
import { WorkerProcess } from '../workers/worker-process.js';

const DEFAULT_STEPS = 10;

const share = z.number({ error: 'must be a number from 0 to 1' }).min(0).max(1).optional();
const positive = z.int({ error: 'must be a whole number, 1 or more' }).min(1);
const flagsSchema = z.object({
  prompt: z.array(z.string()).default([]),
  prompts: z.string().optional(),
  runs: positive.default(10),
  maxRequests: positive.optional(),
  maxCallRate: share,
  minCallRate: share,
  json: z.string().optional(),
});

/** Takes the prompts in turn, so that a cap that runs out leaves each with its share. */
async function sample(
  { boot, pool }: OpenLoop,
  prompts: readonly string[],
  runs: number,
  gate: ProviderGate,
): Promise<Observation[][]> {
  const worker = new WorkerProcess({ ...boot, observing: true }, gate.forward);
  const seen = prompts.map((): Observation[] => []);
  try {
    const { error } = await worker.loaded;
    if (error) throw new NoVerdictError(`${error} \`observe\` needs the provider's real key in the environment.`);
    for (let index = 0; index < runs * prompts.length && !gate.isSpent; index++) {
      const observation = await worker.ask<Observation>({
        setup: pool.setup,
        observe: { prompt: prompts[index % prompts.length] as string },
      });
      seen[index % prompts.length]?.push(observation);
    }
    return seen;
  } finally {
    await worker.kill();
  }
}

export async function observe(file: string, given: unknown): Promise<number> {
  const flags = parseWith(flagsSchema, given, 'Bad flag', asFlag);
  const listed =
    flags.prompts === undefined ? '' : await readText(flags.prompts, 'list of prompts', 'It holds one prompt a line.');
  const prompts = [...flags.prompt, ...listed.split('\n')].map((prompt) => prompt.trim()).filter(Boolean);
  if (prompts.length === 0)
    throw new NoVerdictError('There is no prompt to observe. Give --prompt TEXT, or --prompts FILE with one a line.');
  return withLoop(startLoop(file), {}, async (loop) => {
    const { limits, profile } = loop.pool.setup.contract;
    const cap =
      flags.maxRequests ??
      prompts.length * flags.runs * ((limits.steps ?? profile?.cap ?? DEFAULT_STEPS) + (profile?.sideRequests ?? 0));
    console.log(
      `This uses your real key: at most ${count(cap, 'request')} to the provider, for ${count(flags.runs, 'run')} of each of ${count(prompts.length, 'prompt')}.\n`,
    );
    const gate = new ProviderGate(cap);
    const seen = await sample(loop, prompts, flags.runs, gate);
    const summaries = prompts.map((prompt, index) => summarise(prompt, seen[index] ?? []));
    const { requests } = gate;
    console.log(`${summaries.map(describeSummary).join('\n')}\nMade ${count(requests, 'request')}.`);
    if (flags.json)
      await writeJson(flags.json, { version: FORMAT_VERSION, file: loop.file, requests, prompts: summaries });
    if (summaries.some(({ runs }) => runs === 0))
      throw new NoVerdictError("A prompt had no whole run. Check the provider's key, or raise --max-requests.");
    const { minCallRate = 0, maxCallRate = 1 } = flags;
    const isOutside = ({ runs, runsWithCalls }: PromptSummary): boolean =>
      runsWithCalls / runs > maxCallRate || runsWithCalls / runs < minCallRate;
    const outside = summaries.filter(isOutside).length;
    if (outside > 0)
      console.log(`✗ The call rate of ${count(outside, 'prompt')} is outside ${minCallRate} to ${maxCallRate}.`);
    return outside > 0 ? 1 : 0;
  });
}
