// Slips in originals/anthropic.loop.mjs. Each edit replaces text that occurs there exactly once.
export default [
  { name: 'The steps are never counted down.', edits: [['      stepsLeft -= 1;\n', '']], breaks: 'terminates' },
  {
    name: 'The setting for steps is misspelt.',
    edits: [['SETTINGS.steps', 'SETTINGS.maxSteps']],
    breaks: 'makes-progress',
  },
  {
    name: 'The number of attempts is given as the number of retries.',
    edits: [['maxRetries: 2', 'maxRetries: 3']],
    breaks: 'retry-cap',
  },
  {
    name: 'The request is returned without await, so its catch never runs.',
    edits: [['return await this.#client', 'return this.#client']],
    breaks: 'never-throws',
  },
  {
    name: 'The next request does not wait for the tools.',
    edits: [['await this.#useTools(', 'this.#useTools(']],
    breaks: 'valid-transcript',
  },
  {
    name: 'The case for tools falls through to the answer.',
    edits: [["          break;\n        case 'end_turn':", "        case 'end_turn':"]],
    breaks: 'makes-progress',
  },
  {
    name: 'Tools run whenever a reply holds a call, whatever stopped it.',
    edits: [
      [
        'switch (message.stop_reason) {',
        "switch (message.content.some((block) => block.type === 'tool_use') ? 'tool_use' : message.stop_reason) {",
      ],
    ],
    breaks: 'no-half-calls',
  },
  {
    name: 'A failed request is reported as a success.',
    edits: [['if (!message) return { ok: false,', 'if (!message) return { ok: true,']],
    breaks: 'honest-outcome',
  },
  {
    name: 'Nothing is returned when the steps run out.',
    edits: [["    return { ok: false, reply: 'This is taking too long. Please ring the clinic.' };\n", '']],
    breaks: 'definite-outcome',
  },
  {
    name: 'The answer is read from the first block, whatever it is.',
    edits: [["texts.join('').trim()", 'content[0].text.trim()']],
    breaks: 'never-throws',
  },
  {
    name: 'The history keeps only the text of a reply.',
    edits: [["block.type !== 'text' || block.text.trim()", "block.type === 'text' && block.text.trim()"]],
    breaks: 'valid-transcript',
  },
  {
    name: 'The list of results is kept from one step to the next.',
    edits: [
      ['  #messages = [];\n', '  #messages = [];\n  #results = [];\n'],
      ['const results = [];', 'const results = this.#results;'],
    ],
    breaks: 'valid-transcript',
  },
  {
    name: 'The first failed call ends the batch, and the rest get no result.',
    edits: [
      ['tool_use_id: use.id, ...result });', 'tool_use_id: use.id, ...result });\n      if (result.is_error) break;'],
    ],
    breaks: 'valid-transcript',
  },
  {
    name: 'The retry loop goes on after a success.',
    edits: [['30_000) };\n        break;', '30_000) };']],
    breaks: 'runs-calls-once',
  },
  {
    name: 'A rate limit does not count as a try.',
    edits: [
      [
        '        if (!RETRYABLE.has(failure?.code)',
        '        if (failure?.status === 429) tries--;\n        if (!RETRYABLE.has(failure?.code)',
      ],
    ],
    breaks: 'retry-cap',
  },
  {
    name: 'The output goes into a template string.',
    edits: [['stringify(output).slice(', '`${output}`.slice(']],
    breaks: 'results-reach-model',
  },
  {
    name: 'The failure is written out with JSON.stringify.',
    edits: [['content: `${use.name} failed: ${reason}`', 'content: JSON.stringify(failure ?? reason)']],
    breaks: 'results-reach-model',
  },
  {
    name: 'The code of a failure is read without checking that there is one.',
    edits: [['failure?.code', 'failure.code']],
    breaks: 'never-throws',
  },
  {
    name: 'Every try gets a new idempotency key.',
    edits: [['[this.#conversationId, use.name', '[randomUUID(), use.name']],
    breaks: 'effects-at-most-once',
  },
  {
    name: "A tool's rejection is not passed on.",
    edits: [['.then(resolve, reject)', '.then(resolve)']],
    breaks: 'never-throws',
  },
  {
    name: "A tool's timeout is given in seconds.",
    edits: [['toolTimeoutMs: 40_000', 'toolTimeoutMs: 40']],
    breaks: 'makes-progress',
  },
  {
    name: 'An unknown tool is skipped without a result.',
    edits: [
      // While every tool is strict, the API sends no unknown name.
      ['    strict: true,\n', ''],
      [
        '      const result = await this.#execute(use);',
        '      if (!this.#handlers.has(use.name)) continue;\n      const result = await this.#execute(use);',
      ],
    ],
    breaks: 'valid-transcript',
  },
];
