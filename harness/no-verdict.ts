/** Something stands in the way of a verdict. The message gives the cause and the next step. */
export class NoVerdictError extends Error {
  override readonly name = 'NoVerdictError';
}

/** The time ran out, or the user interrupted, before a scenario had its result. */
export class StoppedError extends NoVerdictError {
  constructor() {
    super('The run was interrupted.');
  }
}
