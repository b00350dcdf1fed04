import { deliveredFaults, outcomeOf } from '../harness/trace/queries.js';
import { NOT_EXERCISED, type Property } from '../harness/trace/verdict.js';
import { checkProgress } from './progress.js';

export const makesProgress: Property = {
  name: 'makes-progress',
  summary: 'When nothing goes wrong, calls run, results reach the model and the loop answers.',
  check(trace, contract) {
    // How a run ends beside others is runs-are-isolated's to judge.
    const isDisturbed = trace.beside.length > 0 && outcomeOf(trace)?.status !== 'answered';
    if (isDisturbed || deliveredFaults(trace, ...trace.beside).length > 0) return NOT_EXERCISED;
    return checkProgress(trace, contract, 'Nothing went wrong');
  },
};
