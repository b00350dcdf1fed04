import * as z from 'zod';
import type { Report } from '../../harness/search/results.js';
import { GAP_KINDS } from '../../harness/trace/gap.js';
import { scenarioSchema } from '../loop-file/schemas.js';
import { FORMAT_VERSION, type StoredKind } from './stored.js';

const { number, string, array, object, record } = z;
const strings = array(string());
const frame = object({ file: string(), line: number(), function: string(), source: string() });
const counts = record(string(), object({ held: number(), violated: number() }));
const measures = object({
  steps: number(),
  toolAttempts: number(),
  modelAttempts: number(),
  requests: number(),
  toolRuns: number(),
  timeMs: number(),
});

const event = object({
  atMs: number().min(0),
  endMs: number().optional(),
  lane: string(),
  text: string(),
  fault: string().optional(),
  evidence: z.boolean().optional(),
  request: string().optional(),
  response: string().optional(),
  omitted: number().optional(),
});

const failure = object({
  property: string(),
  signature: string(),
  message: string(),
  fix: string().optional(),
  frame: frame.optional(),
  foundAtRun: number().describe('The position of the first scenario that showed it, from 1. A saved failure has 0.'),
  faults: number().describe('Faults left in the shrunk scenario. One that repeats counts once.'),
  scenario: scenarioSchema,
  timeline: array(event),
  alsoTriggeredBy: strings,
  passes: array(object({ change: string(), scenario: scenarioSchema })),
  log: string(),
  savedAs: string().describe('A path for `loopcheck replay`.'),
  reason: string().optional(),
});

const gap = object({
  kind: z.enum(GAP_KINDS),
  subject: string().describe('The tool, limit or signature that it is about.'),
  message: string(),
});

const loop = object({
  file: string(),
  seed: number(),
  shard: string()
    .regex(/^\d+\/\d{1,4}$/)
    .optional(),
  runs: number(),
  modelRequests: number(),
  searchMs: number().describe('Leaves out start-up and shrinking.'),
  failures: array(failure),
  accepted: array(failure),
  gaps: array(gap).default([]).describe('What was left unchecked. With no failure and a gap, the exit code is 2.'),
  acceptedGaps: array(gap.extend({ reason: string() })).default([]),
  mended: strings,
  limits: measures.extend({ requestMs: number(), abortMs: number() }).partial(),
  largest: measures,
  coverage: object({
    properties: counts,
    faults: record(string(), object({ delivered: number(), properties: counts })),
    tools: record(string(), object({ runs: number(), faults: strings, properties: strings })),
  }),
  untestedTools: strings,
  blocked: array(
    object({
      kind: z.enum(['network', 'dns', 'listen', 'process', 'write', 'native']),
      target: string(),
      remedy: string(),
      frame: frame.optional(),
    }),
  ),
  notes: strings,
  noVerdict: string().optional(),
});

export const REPORT: StoredKind<Report> = {
  noun: 'JSON report',
  schema: object({ version: z.literal(FORMAT_VERSION), loops: array(loop) }),
  remedy: '`loopcheck run --json FILE` writes one.',
};

/** The content of `report.schema.json`. */
export function reportJsonSchema(): object {
  return { title: 'loopcheck report', ...z.toJSONSchema(REPORT.schema, { io: 'input', reused: 'ref' }) };
}
