export const MAX_STEPS = 4;

/** Each tool's one string argument. */
export const FIELDS = { search_notes: 'query', get_time: 'timezone' };

/** A loop file around `ask`, which resolves to the answer, or to nothing if the model did not finish one. */
export function loopAround(ask) {
  return {
    limits: { steps: MAX_STEPS, toolAttempts: 1, modelAttempts: 1 },
    cancellable: true,
    gateway: process.env.FIELD_GATEWAY === 'true',
    tools: {
      search_notes: async ({ query }) => `Notes on ${query}`,
      get_time: async ({ timezone }) => `Noon in ${timezone}`,
    },
    run: (context) =>
      ask(context).then(
        (text) => (text ? { status: 'answered', text } : { status: 'gave-up' }),
        (error) => ({ status: 'gave-up', text: String(error) }),
      ),
  };
}
