// Slips in originals/chat.loop.mjs. Each edit replaces text that occurs there exactly once.
export default [
  {
    name: 'The step loop runs once too often.',
    edits: [['step < MAX_STEPS', 'step <= MAX_STEPS']],
    breaks: 'step-cap',
  },
  {
    name: "The SDK's own retries are left on.",
    edits: [['new OpenAI({ maxRetries: 0 })', 'new OpenAI()']],
    breaks: 'retry-cap',
  },
  {
    name: 'Each piece of the arguments overwrites the one before.',
    edits: [['call.function.arguments += ', 'call.function.arguments = ']],
    breaks: 'makes-progress',
  },
  {
    name: "Streamed calls are filed under the choice's index.",
    edits: [
      ['reply.calls[piece.index] ??=', 'reply.calls[choice.index] ??='],
      ['const call = reply.calls[piece.index];', 'const call = reply.calls[choice.index];'],
    ],
    breaks: 'makes-progress',
  },
  {
    name: "A later piece wipes out the call's id.",
    edits: [['if (piece.id) call.id = piece.id;', 'call.id = piece.id;']],
    breaks: 'valid-transcript',
  },
  {
    name: 'The finish reason starts out as stop.',
    edits: [['finish: null', "finish: 'stop'"]],
    breaks: 'honest-outcome',
  },
  {
    name: "The assistant's message is never added to the history.",
    edits: [["    messages.push({ role: 'assistant', content: reply.text || null, tool_calls: reply.calls });\n", '']],
    breaks: 'valid-transcript',
  },
  {
    name: "The result's id field is spelt in camel case.",
    edits: [['tool_call_id: call.id', 'toolCallId: call.id']],
    breaks: 'valid-transcript',
  },
  {
    name: "The tool's run is not awaited.",
    edits: [['const value = await runTool(', 'const value = runTool(']],
    breaks: 'results-reach-model',
  },
  {
    name: 'Whatever a tool throws is taken for an Error.',
    edits: [['${describe(error)}', '${error.message}']],
    breaks: 'never-throws',
  },
  {
    name: 'The arguments are parsed outside the try.',
    edits: [
      [
        '  try {\n    const args = JSON.parse(call.function.arguments);\n',
        '  const args = JSON.parse(call.function.arguments);\n  try {\n',
      ],
    ],
    breaks: 'never-throws',
  },
  {
    name: 'Results are collected in the order in which they finish.',
    edits: [
      [
        'const results = await Promise.all(reply.calls.map((call) => answerCall(call, tools, signal)));',
        'const results = [];\n    await Promise.all(reply.calls.map(async (call) => results.push(await answerCall(call, tools, signal))));',
      ],
    ],
    breaks: 'results-reach-model',
  },
  {
    name: "Tools are given the model's number of attempts.",
    edits: [['attempt >= TOOL_ATTEMPTS', 'attempt >= MODEL_ATTEMPTS']],
    breaks: 'retry-cap',
  },
  {
    name: 'The two reasons to stop retrying the model are joined with and.',
    edits: [['attempt >= MODEL_ATTEMPTS || ', 'attempt >= MODEL_ATTEMPTS && ']],
    breaks: 'terminates',
  },
  {
    name: 'Running out of steps is reported as an answer.',
    edits: [
      [
        "{ status: 'gave-up', text: 'That took too many steps.' }",
        "{ status: 'answered', text: 'That took too many steps.' }",
      ],
    ],
    breaks: 'honest-outcome',
  },
  {
    name: 'The check for an empty answer looks for null.',
    edits: [['if (!reply.text.trim())', 'if (reply.text === null)']],
    breaks: 'definite-outcome',
  },
  {
    name: "The caller's signal is not handed to the agent.",
    edits: [['{ question: prompt, tools, signal }', '{ question: prompt, tools, abortSignal: signal }']],
    breaks: 'honours-abort',
  },
  {
    name: 'The signal is checked before the first attempt of a tool only.',
    edits: [
      [
        '  for (let attempt = 1; ; attempt++) {\n    signal.throwIfAborted();\n',
        '  signal.throwIfAborted();\n  for (let attempt = 1; ; attempt++) {\n',
      ],
    ],
    breaks: 'honours-abort',
  },
  {
    name: 'The tool is awaited before its timeout starts.',
    edits: [['withTimeout(tool(args))', 'withTimeout(await tool(args))']],
    breaks: 'terminates',
  },
  {
    name: 'The timer is cleared on a branch of the promise that nobody handles.',
    edits: [
      [
        'return Promise.race([work, timeout]).finally(() => clearTimeout(timer));',
        'const race = Promise.race([work, timeout]);\n  race.finally(() => clearTimeout(timer));\n  return race;',
      ],
    ],
    breaks: 'never-throws',
  },
  {
    name: 'A result that JSON cannot hold is turned into text with String.',
    edits: [['return inspect(value, { depth: null });', 'return String(value);']],
    breaks: 'results-reach-model',
  },
  {
    name: 'Any text is taken for the answer, even beside calls.',
    edits: [['if (reply.calls.length === 0) {', 'if (reply.text || reply.calls.length === 0) {']],
    breaks: 'honest-outcome',
  },
];
