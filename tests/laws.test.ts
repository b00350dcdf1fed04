import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { objectOf } from '../harness/json.js';
import { NoVerdictError } from '../harness/no-verdict.js';
import { Templates } from '../harness/scenario/arguments.js';
import { FAULTS, kindsIn } from '../harness/scenario/faults/index.js';
import { combinations, coveringRows } from '../harness/search/combinations.js';
import { faultKinds, STYLES } from '../harness/scenario/scenario.js';
import { fitsSchema } from '../harness/scenario/schema.js';
import { argsFaultSpec } from '../harness/scenario/faults/args-faults.js';
import { valueFor } from '../harness/scenario/values.js';
import { shrink } from '../harness/search/shrink.js';
import { DEFAULT_SPACE } from '../harness/scenario/space.js';
import { Plan } from '../harness/search/plan.js';
import { sweep } from '../harness/search/sweep.js';
import { createWires } from '../harness/wires/index.js';
import { scenarioArbitrary } from '../runner/generators.js';
import { REPORT } from '../runner/stored/report-schema.js';
import { SAVED_FAILURE } from '../runner/stored/saved-failures.js';
import { scenarioSchema } from '../runner/loop-file/schemas.js';
import { readStored } from '../runner/stored/stored.js';

fc.configureGlobal({ seed: 1, numRuns: 300 });

const templatesFor = (schema) => new Templates(schema);
const spoil = ({ kind, variant }, args, schema) => argsFaultSpec(kind).spoil(objectOf(args), schema, variant);

const { zodType } = fc.letrec((tie) => ({
  leaf: fc.constantFrom(
    z.string(),
    z.string().min(3).max(5),
    z.string().max(1),
    z.string().min(400),
    z.email(),
    z.url(),
    z.uuid(),
    z.iso.datetime(),
    z.iso.date(),
    z.string().regex(/^[A-Z]{3}-\d{2,4}$/),
    z.number(),
    z.int(),
    z.number().gt(0).lt(1),
    z.int().min(-5).max(-2),
    z.int().positive().multipleOf(5),
    z.number().negative(),
    z.boolean(),
    z.enum(['a', 'b']),
    z.literal(7),
  ),
  zodType: fc.oneof(
    { maxDepth: 4 },
    tie('leaf'),
    tie('zodType').chain((inner) =>
      fc.constantFrom(
        inner.nullable(),
        z.array(inner),
        z.array(inner).min(2).max(3),
        z.tuple([inner, z.int()]),
        z.record(z.string(), inner),
      ),
    ),
    fc
      .tuple(tie('zodType'), tie('zodType'))
      .chain(([a, b]) =>
        fc.constantFrom(z.union([a, b]), z.object({ a, b: b.optional() }), z.strictObject({ first: a, again: a })),
      ),
  ),
}));
const toolSchema = zodType.map((inner) => z.object({ query: z.string(), inner }));

describe('arguments', () => {
  test('fit their schema, plain or at its edges, by the word of zod', () => {
    fc.assert(
      fc.property(
        toolSchema,
        fc.option(fc.nat(63), { nil: undefined }),
        fc.constantFrom('inline', 'ref'),
        (type, edge, reused) => {
          const args = JSON.parse(templatesFor(z.toJSONSchema(type, { reused })).text(3, edge));
          expect(type.safeParse(args).error).toBeUndefined();
        },
      ),
    );
  });

  test('break their schema once spoilt', () => {
    const fault = fc.record({
      kind: fc.constantFrom('args.missing', 'args.wrong-type', 'args.out-of-range', 'args.not-object'),
      variant: fc.nat(2),
    });
    fc.assert(
      fc.property(toolSchema, fault, (type, chosen) => {
        const templates = templatesFor(z.toJSONSchema(type));
        const spoilt = spoil(chosen, JSON.parse(templates.text(0)), templates.schema);
        fc.pre(spoilt !== undefined);
        expect(type.safeParse(JSON.parse(spoilt.argsText)).success).toBe(false);
      }),
    );
  });

  test("come from Gemini's dialect and from recursive schemas", () => {
    const gemini = templatesFor({
      type: 'OBJECT',
      properties: {
        tags: { type: 'ARRAY', minItems: '2', items: { type: 'INTEGER' } },
        note: { type: 'STRING', nullable: true },
      },
    });
    expect(JSON.parse(gemini.text(0))).toEqual({ tags: [1, 2], note: 'note lc0000' });
    const tree = {
      type: 'object',
      properties: { name: { type: 'string' }, children: { type: 'array', items: { $ref: '#' } } },
      required: ['name', 'children'],
    };
    expect(fitsSchema(tree, JSON.parse(templatesFor(tree).text(0)))).toBe(true);
  });

  test('are refused where the schema is past the limits', () => {
    const endless = { type: 'object', properties: { next: { $ref: '#' } }, required: ['next'] };
    const deep = Array.from({ length: 500 }).reduce((items) => ({ type: 'array', items }), {});
    for (const schema of [endless, deep, { type: 'array', minItems: 1e9 }])
      expect(() => templatesFor(schema).text(0)).toThrow(NoVerdictError);
  });
});

const EVERY_CALLER = { conversation: true, concurrent: true, approvals: ['refund'] };
const firstOf = (scenarioAt, length) => Array.from({ length }, (_, position) => scenarioAt(position) ?? []).flat();

describe('combinations', () => {
  const all = firstOf(combinations(DEFAULT_SPACE), 10_000);
  const pairsOf = (items) => items.flatMap((a, index) => items.slice(0, index).map((b) => [b, a]));

  test('have a row for every pair of choices', () => {
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 2, max: 3 }), { minLength: 2, maxLength: 5 }), (sizes) => {
        const rows = coveringRows(sizes.map((length) => Array.from({ length })));
        for (const [a, b] of pairsOf([...sizes.keys()]))
          expect(new Set(rows.map((row) => `${row[a]},${row[b]}`)).size).toBe(sizes[a] * sizes[b]);
      }),
      { numRuns: 30 },
    );
  });

  test('have every fault with every two styles that can go together, within a search of the default length', () => {
    const plan = new Plan(1, DEFAULT_SPACE, []);
    const met = new Set(
      plan
        .batch(0, 1000)
        .flatMap(({ turns }) => turns)
        .flatMap((turn) =>
          faultKinds({ turns: [turn] }).flatMap((kind) =>
            pairsOf((turn.styles ?? []).toSorted()).map((pair) => `${kind} ${pair}`),
          ),
        ),
    );
    const pairs = pairsOf(STYLES.toSorted()).filter(
      (pair) => !['blank-beside,text-beside', 'paced,split'].includes(`${pair}`),
    );
    const kinds = DEFAULT_SPACE.kinds.filter((kind) => FAULTS[kind].slot !== 'structure' && kind !== 'tool.huge');
    expect(
      kinds.flatMap((kind) => pairs.map((pair) => `${kind} ${pair}`)).filter((triple) => !met.has(triple)),
    ).toEqual([]);
  });

  test("have every call's fault with every request's", () => {
    const met = new Set(all.map((scenario) => faultKinds(scenario).join()));
    const ofCalls = [...kindsIn(DEFAULT_SPACE.kinds, 'args'), ...kindsIn(DEFAULT_SPACE.kinds, 'tool')];
    const pairs = ofCalls.flatMap((first) =>
      kindsIn(DEFAULT_SPACE.kinds, 'request').map((second) => `${first},${second}`),
    );
    expect(pairs.filter((pair) => !met.has(pair) && !pair.startsWith('tool.huge'))).toEqual([]);
  });
});

describe('scenarios', () => {
  test('use only the kinds in play, and can be stored', () => {
    fc.assert(
      fc.property(fc.subarray(Object.keys(FAULTS)), fc.nat(), (kinds, seed) => {
        const space = { ...DEFAULT_SPACE, kinds, sideRequests: 1, directRuns: 1, fallbacks: true, ...EVERY_CALLER };
        const combined = firstOf(combinations(space), 100);
        const scenarios = [...sweep(space), ...combined, ...fc.sample(scenarioArbitrary(space), { seed, numRuns: 50 })];
        expect(scenarios.flatMap(faultKinds).filter((kind) => !kinds.includes(kind))).toEqual([]);
        expect(scenarios.map((scenario) => scenarioSchema.parse(scenario))).toEqual(scenarios);
      }),
      { numRuns: 20 },
    );
  });

  test('of the sweep hold every kind alone', () => {
    const alone = new Set(
      sweep(DEFAULT_SPACE)
        .map(faultKinds)
        .filter(({ length }) => length === 1)
        .flat(),
    );
    expect(DEFAULT_SPACE.kinds.filter((kind) => !alone.has(kind))).toEqual(['reply.endless-calls']);
  });

  test('shrink to the one fault that matters', async () => {
    const breaks = (scenario) => faultKinds(scenario).includes('tool.timeout');
    await fc.assert(
      fc.asyncProperty(scenarioArbitrary().filter(breaks), async (scenario) => {
        const shrunk = await shrink(scenario, async (candidate) => (breaks(candidate) ? 'same' : 'passes'));
        expect(shrunk.scenario).toEqual({ turns: [{ calls: [{ tool: 0, faults: [{ kind: 'tool.timeout' }] }] }] });
        expect(shrunk.passes.map(({ change }) => change)).toEqual(['without tool.timeout']);
      }),
      { numRuns: 100 },
    );
  });

  test("from a user's own arbitrary shrink by its shrinker, and stay among its values", async () => {
    const own = fc
      .integer({ min: 3, max: 40 })
      .map((times) => ({ turns: [{ faults: [{ kind: 'model.reset', times }] }] }));
    const plan = new Plan(1, DEFAULT_SPACE, [], own);
    for (const scenario of plan.batch(0, 10)) {
      const shrunk = await shrink(scenario, async ({ turns }) => (turns[0]?.faults ? 'same' : 'passes'), {
        ownShrinks: plan.ownShrinks,
      });
      if (scenario.turns[0].faults[0].times > 3)
        expect(shrunk.scenario.turns).toEqual([{ faults: [{ kind: 'model.reset', times: 3 }] }]);
      expect(shrunk.passes.map(({ change }) => change)).toContain('without model.reset');
    }
  });

  test('shrink their seed, start time and earlier runs to what matters', async () => {
    const leak = { turns: [{ calls: [{ tool: 0, faults: [{ kind: 'tool.error' }] }] }] };
    const leaks = ({ earlier = [] }) =>
      earlier.reduce((sum, run) => sum + faultKinds(run).length * (run.times ?? 1), 0);
    const start = {
      turns: [{}],
      seed: 7,
      startsAt: '2027-01-09T22:00',
      earlier: [{ turns: [] }, { ...leak, seed: 3, times: 64 }],
    };
    const shrunk = await shrink(start, async (candidate) => (leaks(candidate) >= 5 ? 'same' : 'passes'));
    expect(shrunk.scenario).toEqual({ turns: [], earlier: [{ ...leak, times: 5 }] });
  });

  test('never shrink into another failure', async () => {
    const judge = (scenario) => (faultKinds(scenario).length >= 2 ? 'same' : 'other');
    await fc.assert(
      fc.asyncProperty(
        scenarioArbitrary().filter((scenario) => judge(scenario) === 'same'),
        async (scenario) => {
          expect(faultKinds((await shrink(scenario, async (candidate) => judge(candidate))).scenario)).toHaveLength(2);
        },
      ),
      { numRuns: 100 },
    );
  });
});

/** JSON made of the words that a reader looks for, so that it gets past the first check. */
function jsonOf(words) {
  const word = fc.constantFrom(...words.split(' '));
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.oneof(word, fc.constantFrom(null, true, 0, 1, -1.5, '')),
      fc.array(tie('value'), { maxLength: 3 }),
      tie('object'),
      fc.array(tie('object'), { maxLength: 3 }),
    ),
    object: fc.dictionary(word, tie('value'), { maxKeys: 8 }),
  })).object;
}

describe('fuzzing', () => {
  const requestWords =
    'messages contents input tools tool_choice role parts content type name id function functionCall functionResponse functionDeclarations response tool_calls tool_call_id user assistant model tool tool_use tool_result ' +
    'function_call function_call_output call_id thinking text parameters input_schema thread toolConfig functionCallingConfig generationConfig responseFormat response_format generation_config allowed_tools properties required items __proto__ toString ' +
    'toolUse toolResult toolSpec toolChoice json reasoningContent prompt tool-call tool-result output format system signature custom';

  test.for(createWires())('the reader of $name takes any JSON', (wire) => {
    fc.assert(
      fc.property(
        jsonOf(requestWords),
        (body) => void expect(wire.read({ path: '/models/m:generateContent' }, body).tools).toBeInstanceOf(Array),
      ),
      { numRuns: 1500 },
    );
  });

  test('any schema gives a value or a clear refusal', () => {
    const words =
      'type object array string integer properties items required enum const anyOf allOf $ref # minimum maxLength minItems multipleOf pattern format prefixItems constructor';
    fc.assert(
      fc.property(jsonOf(words), fc.nat(3), (schema, choice) => {
        try {
          const value = valueFor(templatesFor(schema).schema, { ordinal: 0, choose: (count) => choice % count });
          spoil({ kind: 'args.out-of-range' }, value, templatesFor(schema).schema);
          expect(JSON.stringify(value)).toBeTypeOf('string');
        } catch (error) {
          expect(error).toBeInstanceOf(NoVerdictError);
        }
      }),
      { numRuns: 2000 },
    );
  });

  test('a damaged stored file gives a clear error', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'stored-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const whole = { version: 1, loopFile: 'a', property: 'b', signature: 'c', message: 'd' };
    const damaged = jsonOf('version loops turns calls faults kind tool reply toString __proto__').chain((json) =>
      fc.constantFrom(json, { ...whole, scenario: { ...json, extra: 1 } }),
    );
    const content = fc.oneof(
      damaged.map((json) => JSON.stringify({ ...json, loops: [json] })),
      fc.uint8Array(),
      fc.constant('['.repeat(1e5) + ']'.repeat(1e5)),
    );
    await fc.assert(
      fc.asyncProperty(content, fc.constantFrom(SAVED_FAILURE, REPORT), async (bytes, kind) => {
        writeFileSync(join(folder, 'a.json'), bytes);
        await expect(readStored(join(folder, 'a.json'), kind)).rejects.toBeInstanceOf(NoVerdictError);
      }),
    );
  });
});
