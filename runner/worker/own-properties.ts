import { NoVerdictError } from '../../harness/no-verdict.js';
import type { Scenario } from '../../harness/scenario/scenario.js';
import { HELD, NOT_EXERCISED, violated, type Property } from '../../harness/trace/verdict.js';
import type { Check, LoopDefinition } from '../loop-file/definition.js';

/** The property that holds a fixed scenario to its `expect`. */
export const EXPECTATIONS = 'expectations';

function fromCheck(name: string, check: Check, kind: string, prefix = ''): Property {
  return {
    name,
    summary: 'From the loop file.',
    check(trace) {
      let said: ReturnType<Check>;
      try {
        said = check(trace);
      } catch (error) {
        // An assertion is a verdict. Any other error is a slip in the check, and must not pass for one.
        if (!(error instanceof Error) || !/assert/i.test(error.name + error.constructor.name))
          throw new NoVerdictError(`The loop file's check "${name}" threw ${String(error)}. Mend the check.`, {
            cause: error,
          });
        said = error.message;
      }
      if (typeof said === 'object' && said !== null)
        throw new NoVerdictError(
          `The loop file's check "${name}" returned an object or a promise. Return true, false or a message, synchronously.`,
        );
      if (said === 'not-exercised') return NOT_EXERCISED;
      return said === false || typeof said === 'string'
        ? violated({ kind, message: prefix + (said || 'The check returned false.') })
        : HELD;
    },
  };
}

export function ownProperties({ properties = {} }: LoopDefinition): Property[] {
  return Object.entries(properties).map(([name, check]) => fromCheck(name, check, 'broken'));
}

export function expectationOf({ scenarios }: LoopDefinition, { name }: Scenario): Property[] {
  const expect = name === undefined ? undefined : scenarios?.[name]?.expect;
  if (!expect) return [];
  const property = fromCheck(EXPECTATIONS, expect, name as string, `In "${name}": `);
  return [
    { ...property, check: (trace, contract) => (trace.followUp ? NOT_EXERCISED : property.check(trace, contract)) },
  ];
}
