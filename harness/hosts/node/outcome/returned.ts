import { isObject, type Loose } from '../../../json.js';
import { STATUSES, type Outcome, type Returned } from '../../../trace/trace.js';
import type { Stage } from '../stage.js';
import { preview, saysFailed } from '../value-summary.js';
import type { Drained } from './drain.js';
import { fieldsOf } from './fields.js';
import { hasEmptyTextField, textIn, textOfStream, typeOf } from './text.js';

/** Shorter text could be the model's by chance. */
const RECOGNISABLE_LENGTH = 12;
const ID_KEY = /(?:(?:^|[._])id|Id|ID)$/;

type Facts = Omit<Returned, 'preview'>;

/** A value that stands for a structured answer in JSON, whatever that holds. */
const inJson = (value: unknown): unknown =>
  typeof value === 'string' || value === undefined || value === null ? value : { preview: preview(value) };

/** Describing a value is dear and seldom needed, so it waits until someone asks. */
class LazyReturned implements Returned {
  readonly form: Returned['form'];
  readonly declared?: Outcome;
  readonly text?: string;
  readonly saysFailed?: boolean;
  readonly fields?: Returned['fields'];
  readonly value?: unknown;
  readonly streamed?: boolean;
  readonly #describe: () => string;

  constructor({ form, declared, text, saysFailed: failed, fields, value, streamed }: Facts, describe: () => string) {
    this.form = form;
    this.declared = declared;
    this.text = text;
    this.saysFailed = failed;
    this.fields = fields;
    this.value = value;
    this.streamed = streamed;
    this.#describe = describe;
  }

  get preview(): string {
    return this.#describe();
  }

  toJSON(): Returned {
    const { form, declared, text, saysFailed: failed, fields, value, streamed } = this;
    const outcome = declared && { status: declared.status, text: inJson(declared.text) };
    return {
      form,
      declared: outcome,
      text,
      saysFailed: failed,
      fields,
      value: inJson(value),
      streamed,
      preview: this.preview,
    };
  }
}

export function declaredAs(declared: Outcome, value: unknown, streamed?: boolean): Returned {
  return new LazyReturned({ form: 'record', declared, streamed }, () => preview(value));
}

export function asOutcome(value: unknown): Outcome | undefined {
  return isObject(value) && STATUSES.includes(value.status) ? { status: value.status, text: value.text } : undefined;
}

function factsOfValue(value: unknown): Facts {
  if (value === undefined || value === null) return { form: 'nothing' };
  if (typeof value === 'string') return { form: 'text', text: value };
  const { fields, whole } = fieldsOf(value);
  // With nothing but flags and ids beside it, an empty place for the text is no structured answer.
  const isBlank =
    whole &&
    hasEmptyTextField(value) &&
    Object.entries(fields).every(([path, field]) => field === null || typeof field === 'boolean' || ID_KEY.test(path));
  return {
    form: whole ? 'record' : 'object',
    text: isBlank ? '' : textIn(value),
    saysFailed: saysFailed(value),
    fields,
    value,
  };
}

/** A stream's fields are the types of event in it, and what its last event holds. */
function factsOfStream(items: readonly unknown[], value: unknown, { scene }: Stage): Facts {
  const isModelText = (text: string): boolean =>
    scene.simulator.history.some(({ what }) =>
      what.type === 'reply'
        ? what.token !== undefined && text.includes(what.token)
        : what.type === 'delivery' && what.text.length >= RECOGNISABLE_LENGTH && text.includes(what.text),
    );
  const text = textOfStream(items, isModelText);
  const events = items.filter(isObject);
  if (events.length === 0) return { form: 'text-stream', text };
  const { type: _type, event: _event, ...last } = events.at(-1) as Loose;
  const { fields } = fieldsOf(last, 'last');
  for (const event of events) fields[`event:${typeOf(event)}`] = true;
  return { form: 'event-stream', text, saysFailed: events.some(saysFailed), fields, value };
}

/** What `run` returned, as the history has it. */
export async function describeReturned({ value, items, whole, isHttpError }: Drained, stage: Stage): Promise<Returned> {
  const { outcome: map } = stage.scene.loop;
  const last = items?.at(-1);
  const own = items
    ? value === items
      ? (asOutcome(last) ?? asOutcome((last as Loose | undefined)?.data))
      : undefined
    : asOutcome(value);
  if (own && !map) return declaredAs(own, items ? last : value, items !== undefined);
  const facts = items ? { ...factsOfStream(items, value, stage), streamed: true } : factsOfValue(whole);
  const shown = items ? facts.text : whole;
  if (!map) return new LazyReturned(isHttpError ? { ...facts, saysFailed: true } : facts, () => preview(shown));
  try {
    const mapped = await map(value, facts.text ?? '');
    const declared = asOutcome(mapped);
    const read: Facts = typeof mapped === 'string' ? factsOfValue(mapped) : { form: 'nothing', declared };
    return new LazyReturned({ ...read, streamed: facts.streamed }, () => preview(shown));
  } catch (error) {
    return { form: 'nothing', preview: `${preview(shown)}, on which \`outcome\` threw ${preview(error)}` };
  }
}
