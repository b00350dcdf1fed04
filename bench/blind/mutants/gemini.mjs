// Slips in originals/gemini.loop.mjs. Each edit replaces text that occurs there exactly once.
export default [
  {
    name: "The request's timeout is put where the SDK does not look.",
    edits: [['httpOptions: { timeout: 90_000 },', 'timeout: 90_000,']],
    breaks: 'terminates',
  },
  {
    name: 'The SDK is left to follow continuations.',
    edits: [['  automaticContinuation: false,\n', '']],
    breaks: 'terminates',
  },
  {
    name: 'The tries are counted down after they are passed on.',
    edits: [['triesLeft - 1', 'triesLeft--']],
    breaks: 'retry-cap',
  },
  { name: 'Retrying stops at zero instead of one.', edits: [['triesLeft <= 1', 'triesLeft < 1']], breaks: 'retry-cap' },
  { name: 'The step is left out of the recursive call.', edits: [['tools, step + 1)', 'tools)']], breaks: 'step-cap' },
  {
    name: 'The step limit is reached one step early.',
    edits: [['step >= STEP_LIMIT', 'step + 1 >= STEP_LIMIT']],
    breaks: 'makes-progress',
  },
  {
    name: 'The step counter lives at module level.',
    edits: [
      [
        'const converse = async (contents, tools, step = 1) => {',
        'let step = 1;\n\nconst converse = async (contents, tools) => {',
      ],
      [
        'return converse([...contents, ...exchange], tools, step + 1);',
        'step += 1;\n  return converse([...contents, ...exchange], tools);',
      ],
    ],
    breaks: 'makes-progress',
  },
  {
    name: 'The recursive call is neither returned nor awaited.',
    edits: [['return converse([...contents', 'converse([...contents']],
    breaks: 'quiet-after-finish',
  },
  {
    name: 'Every response is expected to have candidates.',
    edits: [['response.candidates?.[0]', 'response.candidates[0]']],
    breaks: 'never-throws',
  },
  { name: 'A failed request has no catch.', edits: [['.catch(() => undefined)', '']], breaks: 'never-throws' },
  {
    name: 'Tool names are looked up through the prototype.',
    edits: [['!Object.hasOwn(schemas, call.name)', '!schemas[call.name]']],
    breaks: 'never-throws',
  },
  {
    name: 'Only the first part of a reply is searched for a call.',
    edits: [['parts.flatMap(', 'parts.slice(0, 1).flatMap(']],
    breaks: 'makes-progress',
  },
  {
    name: 'An empty answer gets past the default.',
    edits: [['text || SORRY', 'text ?? SORRY']],
    breaks: 'definite-outcome',
  },
  {
    name: 'At the step limit, the text beside the calls is returned as the answer.',
    edits: [['STEP_LIMIT) return SORRY;', 'STEP_LIMIT) return text || SORRY;']],
    breaks: 'honest-outcome',
  },
  {
    name: 'The response to a call is not awaited.',
    edits: [['response: await perform(', 'response: perform(']],
    breaks: 'results-reach-model',
  },
  {
    name: 'The error object itself is sent to the model.',
    edits: [["({ error: error?.message || String(error || 'The service failed.') })", '({ error })']],
    breaks: 'results-reach-model',
  },
  {
    name: 'A complaint about the arguments is sent as a bare string.',
    edits: [['return { error: z.prettifyError(checked.error) };', 'return z.prettifyError(checked.error);']],
    breaks: 'valid-transcript',
  },
  {
    name: 'The id and the name of a response are swapped.',
    edits: [['id: call.id, name: call.name', 'id: call.name, name: call.id']],
    breaks: 'valid-transcript',
  },
  {
    name: 'Each response goes in a turn of its own.',
    edits: [["{ role: 'user', parts: responses },", "...responses.map((part) => ({ role: 'user', parts: [part] })),"]],
    breaks: 'valid-transcript',
  },
  {
    name: 'The race is returned without await, so the countdown stops at once.',
    edits: [['return await Promise.race(', 'return Promise.race(']],
    breaks: 'terminates',
  },
  {
    name: 'A line that logs the result runs the tool again.',
    edits: [
      [
        '  return retrying(once, TOOL_TRIES).then(',
        '  console.debug(call.name, await once().catch(String));\n  return retrying(once, TOOL_TRIES).then(',
      ],
    ],
    breaks: 'runs-calls-once',
  },
  {
    name: 'The old history is sent again without the new exchange.',
    edits: [['converse([...contents, ...exchange], tools', 'converse(contents, tools']],
    breaks: 'makes-progress',
  },
];
