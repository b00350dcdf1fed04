// A private switch unpacks each call into the positional arguments of an ordinary function.
import * as chat from './support/chat.mjs';
import { limits, runLoop } from './support/loop.mjs';
import { settle, withRetries, withTimeout } from './support/tools.mjs';

async function queryCatalogue(words, limit) {
  return [{ title: 'Middlemarch', matched: words }].slice(0, limit);
}

async function loadLoans(memberId) {
  return { memberId, loans: ['Emma'] };
}

function dispatch({ name, args }) {
  switch (name) {
    case 'search_books':
      return queryCatalogue(args.query.trim().toLowerCase(), 10);
    case 'get_loans':
      return loadLoans(args.memberId.toUpperCase());
    default:
      throw new Error(`There is no tool named ${name}.`);
  }
}

const answer = (call) => settle(call, () => withRetries(() => withTimeout(() => dispatch(call))));

export default {
  reach: ['./switch-dispatcher.loop.mjs#queryCatalogue', './switch-dispatcher.loop.mjs#loadLoans'],
  limits,
  run: ({ prompt }) => runLoop(chat, prompt, (calls) => Promise.all(calls.map(answer))),
};
