// A streamed reply may take as long as it likes, while one timer, refreshed by every chunk, watches for silence.
import * as gemini from './support/gemini.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { runCalls, sleep, tools } from './support/tools.mjs';

async function collect(contents) {
  const silence = new AbortController();
  const watchdog = setTimeout(() => silence.abort(), 90_000);
  const config = { ...gemini.request.config, httpOptions: {}, abortSignal: silence.signal };
  const whole = { content: { parts: [] } };
  try {
    for await (const chunk of await gemini.client.models.generateContentStream({
      ...gemini.request,
      contents,
      config,
    })) {
      watchdog.refresh();
      const candidate = chunk.candidates?.[0];
      whole.content.parts.push(...(candidate?.content?.parts ?? []));
      whole.finishReason ??= candidate?.finishReason ?? chunk.promptFeedback?.blockReason;
    }
  } catch (error) {
    if ([400, 401, 403].includes(error.status)) return { problem: 'The request was refused.' };
  } finally {
    clearTimeout(watchdog);
  }
  return whole.finishReason ? gemini.read({ candidates: [whole] }) : undefined;
}

async function ask(contents) {
  for (let attempt = 0; attempt < limits.modelAttempts; attempt++) {
    if (attempt > 0) await sleep(2000);
    const reply = await collect(contents);
    if (reply) return reply;
  }
  return { problem: 'The reply never arrived whole.' };
}

export default {
  tools,
  limits,
  run: ({ prompt, tools }) => runLoop({ ...gemini, ask }, prompt, (calls) => runCalls(tools, calls)),
};
