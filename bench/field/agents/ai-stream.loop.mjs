import { streamText } from 'ai';
import { settingsFor } from './ai-settings.mjs';
import { loopAround } from './shared.mjs';

export default loopAround(async (context) => {
  const result = streamText(settingsFor(context));
  const pieces = [];
  for await (const piece of result.textStream) pieces.push(piece);
  return (await result.finishReason) === 'stop' && pieces.join('');
});
