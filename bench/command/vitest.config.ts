import { defineConfig } from 'vitest/config';

// Installed, loopcheck is in node_modules, which vitest leaves to Node. Here it must be told to.
export default defineConfig({
  test: { include: ['bench/command/*.gate.ts'], server: { deps: { external: [/\/dist\//] } } },
});
