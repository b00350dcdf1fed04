import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LoopResult } from 'loopcheck';
import { inRepo, inScratch, timeNode } from '../cli.js';
import { printTable } from '../table.js';

// Loops that were written without running loopcheck: a sound one on each of three wires, slips in those, and rewrites.

interface Mutant {
  readonly name: string;
  readonly edits: readonly (readonly [from: string, to: string])[];
  /** The property that its author expected it to break. */
  readonly breaks?: string;
}

interface Case {
  readonly group: 'Originals' | 'Mutants' | 'Rewrites';
  readonly name: string;
  readonly file: string;
  readonly breaks?: string;
}

const loopsIn = (folder: string, name: string): string[] =>
  readdirSync(join(folder, name)).filter((entry) => entry.endsWith('.loop.mjs'));

function mutate(source: string, { name, edits }: Mutant): string {
  return edits.reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`The mutant "${name}" edits text that its original lacks: ${from}`);
    return text.replace(from, () => to);
  }, source);
}

/** Copies the trial into `folder`, and writes each mutant beside its original. */
async function casesIn(folder: string): Promise<Case[]> {
  cpSync(inRepo('bench/blind'), folder, { recursive: true });
  symlinkSync(inRepo('node_modules'), join(folder, 'node_modules'));
  const cases: Case[] = [];
  for (const entry of loopsIn(folder, 'originals')) {
    const wire = entry.replace('.loop.mjs', '');
    const source = readFileSync(join(folder, 'originals', entry), 'utf8');
    const mutants: readonly Mutant[] = (await import(`./mutants/${wire}.mjs`)).default;
    cases.push({ group: 'Originals', name: wire, file: `originals/${entry}` });
    for (const [index, mutant] of mutants.entries()) {
      const file = `originals/${wire}-${index + 1}.loop.mjs`;
      writeFileSync(join(folder, file), mutate(source, mutant));
      cases.push({ group: 'Mutants', name: `${wire}: ${mutant.name}`, file, breaks: mutant.breaks });
    }
  }
  for (const entry of loopsIn(folder, 'rewrites'))
    cases.push({ group: 'Rewrites', name: entry.replace('.loop.mjs', ''), file: `rewrites/${entry}` });
  return cases;
}

function exitCodeOf({ failures, gaps = [], noVerdict }: LoopResult): number {
  return failures.length > 0 ? 1 : gaps.length > 0 || noVerdict ? 2 : 0;
}

/** `BLIND_ONLY` is a pattern of names to run. */
export function blind(): Promise<void> {
  return inScratch(async (cwd) => {
    const chosen = (await casesIn(cwd)).filter(({ name }) => new RegExp(process.env.BLIND_ONLY ?? '').test(name));
    const counts = new Map<string, number[]>();
    const surprises: (string | number)[][] = [];
    for (const { group, name, file, breaks } of chosen) {
      const flags = ['--seed', '1', '--workers', '1', '--json', 'report.json'];
      await timeNode([inRepo('dist/runner/cli.js'), 'run', file, ...flags], { cwd });
      const [result] = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8')).loops as [LoopResult];
      const code = exitCodeOf(result);
      const row = counts.get(group) ?? [0, 0, 0];
      counts.set(group, row.with(code, row[code]! + 1));
      const isExpected = group === 'Mutants' ? result.failures.some(({ property }) => property === breaks) : code === 0;
      const found = [
        ...result.failures.map(({ signature }) => signature),
        ...(result.gaps ?? []).map(({ kind, subject }) => `${kind} ${subject}`),
      ];
      if (!isExpected) surprises.push([name, breaks ?? 'nothing', code, found.join('; ') || (result.noVerdict ?? '')]);
    }
    printTable(
      'The blind trial',
      ['Loops', 'Exit 0', 'Exit 1', 'Exit 2'],
      [...counts].map(([group, row]) => [group, ...row]),
    );
    printTable('Where the verdict is not the one expected', ['Loop', 'Expected to break', 'Exit', 'Found'], surprises);
  });
}
