/** Something stands in the way of a verdict. The message gives the cause and the next step. */
export class NoVerdictError extends Error {
  override readonly name = 'NoVerdictError';
}
