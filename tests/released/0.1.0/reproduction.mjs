import { test } from "node:test";
import { assertScenario } from "loopcheck";

// Found as: The loop took 4 steps; limits.steps is 3.
test("step-cap holds", async () => {
  await assertScenario(
    new URL("./agent.loop.mjs", import.meta.url),
    {
      turns: [
        { calls: [{ tool: "search", args: { query: "query lc0001" } }] },
        { calls: [{ tool: "search", args: { query: "query lc0002" } }] },
        { calls: [{ tool: "search", args: { query: "query lc0003" } }] },
      ],
    },
    { property: "step-cap" },
  );
});
