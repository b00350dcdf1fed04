import { generateText } from 'ai';
import { settingsFor } from './ai-settings.mjs';
import { loopAround } from './shared.mjs';

export default loopAround(async (context) => {
  const result = await generateText(settingsFor(context));
  return result.finishReason === 'stop' && result.text;
});
