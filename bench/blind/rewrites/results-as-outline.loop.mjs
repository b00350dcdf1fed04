// Results are written out as an indented outline, which costs fewer tokens than JSON.
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { callTool, settle, tools } from './support/tools.mjs';

function outline(value, parents = []) {
  if (value === null || value === undefined) return 'not available';
  if (typeof value !== 'object') return String(value);
  if (parents.includes(value)) return 'see above';
  const indent = '  '.repeat(parents.length);
  const lines = Object.entries(value).map(([key, item]) => {
    const label = Array.isArray(value) ? `${Number(key) + 1}.` : `- **${key}**:`;
    return `\n${indent}${label} ${outline(item, [...parents, value])}`;
  });
  return lines.join('') || 'no entries';
}

const answer = (tools, call) => settle(call, async () => `### ${call.name}\n${outline(await callTool(tools, call))}`);

export default {
  tools,
  limits,
  run: ({ prompt, tools }) => runLoop(chat, prompt, (calls) => Promise.all(calls.map((call) => answer(tools, call)))),
};
