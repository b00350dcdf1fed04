// The SDK's chat session keeps the history and does the retrying, so the loop sends only what is new.
import { client, read, request, toPart } from './support/gemini.mjs';
import { runCalls, tools } from './support/tools.mjs';

const httpOptions = { timeout: 120_000, retryOptions: { attempts: 3 } };

async function run({ prompt, tools }) {
  const chat = client.chats.create({ model: request.model, config: { ...request.config, httpOptions } });
  try {
    let reply = read(await chat.sendMessage({ message: prompt }));
    for (let rounds = 0; reply.calls && rounds < 4; rounds++) {
      const results = await runCalls(tools, reply.calls);
      reply = read(await chat.sendMessage({ message: results.map(toPart) }));
    }
    if (reply.answer) return { text: reply.answer, warnings: [] };
    return { text: 'Please ask at the desk.', warnings: [reply.problem ?? 'That took too many steps.'] };
  } catch (error) {
    return { text: 'Please ask at the desk.', warnings: [error.message] };
  }
}

export default { tools, limits: { steps: 5, toolAttempts: 2, modelAttempts: 3 }, run };
