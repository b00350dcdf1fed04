import { spawnSync } from 'node:child_process';
import { printTable } from '../table.js';
import { failureWith, listIn, searchAgent, withVersions, type Symptom, type Versions } from './installed.js';

// Usage: npm run bench:field [-- PATTERN], where the pattern picks bugs by name.

/** A publicly reported bug in a published SDK. */
interface Reported {
  readonly name: string;
  readonly title: string;
  readonly report: string;
  /** The blind draw that it is from, or 0 if it was known beforehand. */
  readonly draw: number;
  /** Its loop file in `agents/`, where that does not have its name. */
  readonly agent?: string;
  readonly gateway?: boolean;
  readonly buggy: Versions;
  /** What changes in the release that fixes it, if there is one. */
  readonly fixedBy?: Versions;
  /** Absent for a bug that loopcheck misses. */
  readonly symptom?: Symptom;
}

/** A bug that loopcheck finds in a framework's current release. */
interface Current {
  readonly name: string;
  readonly versions: Versions;
  readonly symptom: Symptom;
}

const chosen = <T extends { name: string }>(file: string): T[] =>
  listIn<T>(file).filter(({ name }) => new RegExp(process.argv[2] ?? '').test(name));

function wrong(word: string): string {
  process.exitCode = 1;
  return word;
}

async function reportedRow({
  name,
  title,
  report,
  draw,
  agent = name,
  gateway,
  buggy,
  fixedBy,
  symptom,
}: Reported): Promise<string[]> {
  const search = (versions: Versions) =>
    withVersions(versions, 'agents', (cwd) => searchAgent(agent, cwd, { FIELD_GATEWAY: String(gateway) }));
  const [before, after] = [await search(buggy), fixedBy && (await search({ ...buggy, ...fixedBy }))];
  const bug = [`[${title}](${report})`, String(draw)];
  if (!symptom) {
    // These are worth reading after a change, since one of them may now be this bug.
    const mended = before.failures.filter(({ signature }) =>
      after?.failures.every((other) => other.signature !== signature),
    );
    return [...bug, before.noVerdict ? 'no verdict' : 'missed', mended.map(({ signature }) => signature).join('; ')];
  }
  const found = failureWith(symptom, before);
  return [
    ...bug,
    found ? `\`${found.property}\`, scenario ${found.foundAtRun}` : wrong('MISSED'),
    !after ? 'no fix yet' : failureWith(symptom, after) || after.noVerdict ? wrong('NOT GONE') : 'gone',
  ];
}

function currentRow({ name, versions, symptom }: Current): Promise<string[]> {
  return withVersions(versions, 'current', async (cwd) => {
    const found = failureWith(symptom, await searchAgent(name, cwd));
    const { status } = spawnSync(process.execPath, [`${name}.repro.mjs`], { cwd, timeout: 120_000 });
    return [name, found ? `\`${found.property}\`` : wrong('MISSED'), status === 0 ? 'shown' : wrong('NOT SHOWN')];
  });
}

const reported: string[][] = [];
for (const bug of chosen<Reported>('reported.json')) reported.push(await reportedRow(bug));
printTable('Bugs in published SDKs', ['Bug', 'Draw', 'Buggy versions', 'Fixed versions'], reported);

const current: string[][] = [];
for (const bug of chosen<Current>('current.json')) current.push(await currentRow(bug));
printTable('Bugs in current releases', ['Bug', 'loopcheck', 'On a loopback server'], current);
