// The time of day decides the greeting, and whether a failure goes to a person or becomes a ticket.
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { runCalls, tools } from './support/tools.mjs';

const isStaffed = (now) => now.getDay() % 6 !== 0 && now.getHours() >= 9 && now.getHours() < 17;

const greeting = (now) => `Good ${now.getHours() < 12 ? 'morning' : now.getHours() < 18 ? 'afternoon' : 'evening'}!`;

async function run({ prompt, tools }) {
  const now = new Date();
  const system = `It is ${now.toString()}. The desk is ${isStaffed(now) ? 'open' : 'closed'}.`;
  const wire = { ...chat, begin: (text) => [{ role: 'system', content: system }, ...chat.begin(text)] };
  const { status, text } = await runLoop(wire, prompt, (calls) => runCalls(tools, calls));
  if (status === 'answered') return { status, text: `${greeting(now)} ${text}` };
  if (isStaffed(new Date())) return { status: 'escalated', text: 'I am passing you to a librarian.' };
  return { status: 'fallback', text: `We are closed, and will write to you about ticket ${Date.now().toString(36)}.` };
}

export default { tools, limits, run };
