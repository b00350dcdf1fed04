import type { Call, Scenario } from '../scenario/scenario.js';
import { fitsSchema } from '../scenario/schema.js';
import type { Setting } from './conversation.js';

/** The scenario with the tool names and arguments that its calls came to have, so that a replay can tell when it is stale. */
export function pinnedScenario(scenario: Scenario, { resolved, memory }: Setting): Scenario {
  return JSON.parse(
    JSON.stringify(scenario, (_key, value) => {
      const { tool, argsText, schema } = resolved.get(value) ?? {};
      if (tool === undefined) return value;
      const args: unknown = argsText && JSON.parse(argsText);
      // The loop file's own `args` need not fit the schema, and a replay would refuse such ones.
      return {
        ...(value as Call),
        tool,
        args: args && fitsSchema(memory.templatesFor(schema).schema, args) !== false ? args : undefined,
      };
    }),
  );
}
