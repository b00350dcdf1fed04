import { testLoop } from 'loopcheck/vitest';

testLoop(process.env.BENCH_LOOP!, { seed: 1, cwd: process.env.BENCH_FOLDER });
