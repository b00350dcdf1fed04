import { existsSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { shownPath } from '../workers/start.js';

interface PackageManager {
  readonly lockfile: string;
  readonly install: string;
  readonly exec: string;
}

const PACKAGE_MANAGERS: readonly PackageManager[] = [
  { lockfile: 'pnpm-lock.yaml', install: 'corepack enable && pnpm install --frozen-lockfile', exec: 'pnpm exec' },
  { lockfile: 'yarn.lock', install: 'corepack enable && yarn install --frozen-lockfile', exec: 'yarn' },
  { lockfile: 'bun.lock', install: 'npm install --global bun && bun install --frozen-lockfile', exec: 'npx' },
  { lockfile: 'package-lock.json', install: 'npm ci', exec: 'npx' },
];

/** The folder and those above it, up to the repository's root where there is one. */
function foldersUpFrom(folder: string): string[] {
  const isTop = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return isTop ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** The workflow for the package in `cwd`. GitHub reads workflows only at the repository's root. */
export function workflowFor(cwd: string): { path: string; content: string } {
  const folders = foldersUpFrom(cwd);
  const managerIn = (folder: string): PackageManager | undefined =>
    PACKAGE_MANAGERS.find(({ lockfile }) => existsSync(join(folder, lockfile)));
  const workspace = folders.find(managerIn) ?? cwd;
  const root = folders.find((folder) => existsSync(join(folder, '.git'))) ?? workspace;
  const { install = 'npm install', exec = 'npx' } = managerIn(workspace) ?? {};
  const runIn = (folder: string): string =>
    folder === root ? '' : `\n        working-directory: ${JSON.stringify(shownPath(root, folder))}`;
  const content = `name: loopcheck
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  loopcheck:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: ${install}${runIn(workspace)}
      - run: ${exec} loopcheck run --html .loopcheck/report.html${runIn(cwd)}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: loopcheck
          path: ${JSON.stringify(posix.join(shownPath(root, cwd), '.loopcheck/'))}
          include-hidden-files: true
`;
  return { path: shownPath(cwd, join(root, '.github/workflows/loopcheck.yml')), content };
}
