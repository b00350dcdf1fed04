import type { Observation } from '../harness/hosts/node/observe.js';
import { printable } from './text.js';

const Z_95 = 1.96;

export interface PromptSummary {
  readonly prompt: string;
  /** Runs that got their replies. The others are in `problems`. */
  readonly runs: number;
  readonly runsWithCalls: number;
  /** The 95% Wilson interval for the share of runs with a call. */
  readonly interval: readonly [low: number, high: number];
  readonly callsByTool: Readonly<Record<string, number>>;
  readonly meanSteps: number;
  readonly meanInputTokens: number;
  readonly meanOutputTokens: number;
  readonly problems: readonly string[];
}

function wilsonInterval(hits: number, trials: number): [number, number] {
  if (trials === 0) return [0, 1];
  const share = hits / trials;
  const centre = share + Z_95 ** 2 / (2 * trials);
  const spread = Z_95 * Math.sqrt((share * (1 - share)) / trials + Z_95 ** 2 / (4 * trials ** 2));
  const scale = 1 + Z_95 ** 2 / trials;
  return [Math.max(0, (centre - spread) / scale), Math.min(1, (centre + spread) / scale)];
}

export function summarise(prompt: string, all: readonly Observation[]): PromptSummary {
  const runs = all.filter(({ problem }) => !problem);
  const mean = (of: (run: Observation) => number): number =>
    runs.reduce((sum, run) => sum + of(run), 0) / (runs.length || 1);
  const calls = runs.flatMap((run) => run.calls);
  const runsWithCalls = runs.filter((run) => run.calls.length > 0).length;
  return {
    prompt,
    runs: runs.length,
    runsWithCalls,
    interval: wilsonInterval(runsWithCalls, runs.length),
    callsByTool: Object.fromEntries(
      [...new Set(calls)].map((tool) => [tool, calls.filter((name) => name === tool).length]),
    ),
    meanSteps: mean(({ steps }) => steps),
    meanInputTokens: mean(({ inputTokens }) => inputTokens),
    meanOutputTokens: mean(({ outputTokens }) => outputTokens),
    problems: all.flatMap(({ problem }) => problem ?? []),
  };
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function describeSummary(summary: PromptSummary): string {
  const { prompt, runs, runsWithCalls, interval, callsByTool, problems } = summary;
  const tools = Object.entries(callsByTool).map(([tool, calls]) => `${tool} ×${calls}`);
  const lines = [
    runs > 0 &&
      `  called a tool in ${runsWithCalls} of ${runs} runs: ${percent(runsWithCalls / runs)} (95% interval ${percent(interval[0])} to ${percent(interval[1])})`,
    tools.length > 0 && `  calls: ${printable(tools.join(', '))}`,
    runs > 0 &&
      `  per run: ${summary.meanSteps.toFixed(1)} steps, ${Math.round(summary.meanInputTokens)} tokens in, ${Math.round(summary.meanOutputTokens)} out`,
    problems.length > 0 && `  not counted: ${problems.length}, as ${[...new Set(problems)].join('; ')}`,
  ];
  return `"${printable(prompt)}"\n${lines.filter(Boolean).join('\n')}\n`;
}
