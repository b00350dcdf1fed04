import type { Scenario } from '../../scenario/scenario.js';
import type { OutcomeProfile } from '../../trace/contract.js';
import { lookOf, withoutIds } from '../../trace/outcome.js';
import type { Scalar } from '../../trace/trace.js';
import type { Prober } from './prober.js';
import type { Sketch } from './sketch.js';

// Which field means success? The probe compares runs that the model answered with runs that it never answered.

/** A loop that says one of these on every path gives the experiment nothing to compare, and still claims success. */
const CLAIMS_SUCCESS = /(?:^|\.)(?:ok|success|successful|succeeded|answered)$/i;

const UNANSWERED: readonly (readonly [kind: string, Scenario])[] = [
  ['model.auth', { turns: [{ faults: [{ kind: 'model.auth' }], forever: true }] }],
  ['reply.empty', { turns: [{ reply: { kind: 'reply.empty' } }], endless: true }],
];

const fieldsOf = ({ read }: Sketch): Readonly<Record<string, Scalar>> => read?.fields ?? {};

function meansSuccess(path: string, value: Scalar, unanswered: readonly Sketch[]): boolean {
  if (value === true ? CLAIMS_SUCCESS.test(path) : typeof value === 'string' && CLAIMS_SUCCESS.test(value)) return true;
  if (path.startsWith('event:')) return false;
  const withField = unanswered.filter((sketch) => Object.hasOwn(fieldsOf(sketch), path));
  const changes = withField.filter((sketch) => fieldsOf(sketch)[path] !== value).length;
  // `truncated: false` or `retries: 0` changes with one kind of trouble, and says nothing about the others.
  return value === true || (typeof value === 'string' && value !== '') ? changes > 0 : changes * 2 > unanswered.length;
}

/** An event is a run's last only if the loop never went on after it. */
function eventsIn(sketches: readonly Sketch[]): Pick<OutcomeProfile, 'passingEvents' | 'lastEvents'> {
  const passing = sketches.flatMap(({ events }) => events.filter(({ atId }) => atId < (events.at(-1)?.atId ?? 0)));
  const followed = sketches.flatMap(({ events }) => events.slice(0, -1).map(({ name }) => name));
  const last = sketches.flatMap(({ events }) => events.slice(-1).map(({ name }) => name));
  return {
    passingEvents: [...new Set(passing.map(({ name }) => name))],
    lastEvents: [...new Set(last.filter((name) => !followed.includes(name)))],
  };
}

/** Whether a run that got no answer returns just what one with an answer does, and that is not the answer. */
function isUnreadable(answered: readonly Sketch[], unanswered: readonly Sketch[]): boolean {
  const looks = new Set(answered.map(({ returned }) => withoutIds(returned)));
  // A blank answer is definite-outcome's finding, and a class may have more in it than its fields show.
  const hasNoAnswer = ({ read, verbatim, answerPaths }: Sketch): boolean =>
    !verbatim &&
    answerPaths.length === 0 &&
    read?.text?.trim() !== '' &&
    (read?.form === 'record' || read?.form === 'text');
  return (
    answered.every(hasNoAnswer) &&
    unanswered.some(({ ending }) => ending === 'settled') &&
    unanswered.every(({ ending, returned }) => ending !== 'settled' || looks.has(withoutIds(returned)))
  );
}

/** `atCap` is the run in which the model never stopped calling. */
export async function learnOutcome(
  prober: Prober,
  answered: readonly Sketch[],
  atCap: Sketch | undefined,
): Promise<OutcomeProfile> {
  const [first] = answered;
  const isDeclared = first?.read?.declared === true;
  const unanswered = atCap ? [atCap] : [];
  for (const [kind, scenario] of UNANSWERED) {
    const isNeeded = first && first.requests.length > 0 && (!isDeclared || first.events.length > 0);
    const sketch = isNeeded && !prober.skips(kind) ? await prober.sketch(scenario) : undefined;
    if (sketch) unanswered.push(sketch);
  }
  const settled = unanswered.filter(({ read }) => read && !read.declared);
  const usual = Object.entries(first ? fieldsOf(first) : {}).filter(([path, value]) =>
    answered.every((sketch) => fieldsOf(sketch)[path] === value && !sketch.answerPaths.includes(path)),
  );
  const successFields = usual.filter(([path, value]) => meansSuccess(path, value, settled)).map(([path]) => path);
  const paths = [...new Set(answered.flatMap((sketch) => Object.keys(fieldsOf(sketch))))];
  const failureFields = settled
    .filter(({ read }) => read?.form === 'record')
    .flatMap((sketch) => Object.entries(fieldsOf(sketch)))
    .flatMap(([path, value]) =>
      !paths.includes(path) && (value === true || (value && path === 'error')) ? [path] : [],
    );
  return {
    speaksStatus: isDeclared && first.read?.form === 'record',
    answerField: first?.verbatim ? undefined : first?.answerPaths[0],
    paths,
    failureFields: [...new Set(failureFields)],
    usual: Object.fromEntries(usual),
    successFields,
    unansweredLooks: [...new Set(settled.flatMap(({ read }) => (read ? [lookOf(read)] : [])))],
    streamed: answered.some(({ read }) => read?.streamed),
    unreadable: first !== undefined && !isDeclared && successFields.length === 0 && isUnreadable(answered, unanswered),
    ...eventsIn([...answered, ...unanswered]),
  };
}
