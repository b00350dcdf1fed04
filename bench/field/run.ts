import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { check, type Failure } from 'loopcheck';
import { printTable } from '../table.js';
import { cases, type FieldCase } from './cases.js';

/** Installs the versions in a folder of their own, and searches an ordinary agent on them with the defaults. */
async function symptomOn(dependencies: object, { agent, gateway, isSymptom }: FieldCase): Promise<Failure | undefined> {
  const cwd = mkdtempSync(join(tmpdir(), 'loopcheck-field-'));
  try {
    cpSync(new URL('agents', import.meta.url), cwd, { recursive: true });
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ private: true, dependencies }));
    execFileSync('npm', ['install', '--legacy-peer-deps', '--ignore-scripts', '--loglevel=error'], { cwd });
    process.env.FIELD_GATEWAY = String(gateway);
    return (await check(`${agent}.loop.mjs`, { cwd })).failures.find(isSymptom);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

const rows: string[][] = [];
let wrong = 0;
for (const fieldCase of cases) {
  const { name, report, buggy, fixedBy } = fieldCase;
  const found = await symptomOn(buggy, fieldCase);
  const lingers = fixedBy && (await symptomOn({ ...buggy, ...fixedBy }, fieldCase));
  if (!found || lingers) wrong++;
  rows.push([
    `[${name}](${report})`,
    found ? `\`${found.property}\`, scenario ${found.foundAtRun}` : 'MISSED',
    !fixedBy ? 'no fix yet' : lingers ? 'STILL REPORTED' : 'gone',
  ]);
}
printTable('Bugs in published SDKs', ['Bug', 'Buggy versions', 'Fixed versions'], rows);
process.exitCode = wrong > 0 ? 1 : 0;
