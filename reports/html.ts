import escapeHtml from 'escape-html';
import { parseJson } from '../harness/json.js';
import { standingOf, type Counts, type Failure, type LoopResult, type Report } from '../harness/search/results.js';
import type { TimelineEntry } from '../harness/trace/timeline.js';
import { STYLE } from './html-style.js';
import { caveatsOf, coverageOf, factsAbout, headline, obstaclesOf, verdictOf } from './summary.js';
import { clockTime, printable } from './text.js';

/** Markup that has been escaped already. */
class Html {
  constructor(readonly markup: string) {}
}

function render(value: unknown): string {
  if (value instanceof Html) return value.markup;
  if (Array.isArray(value)) return value.map(render).join('');
  return value === undefined || value === false ? '' : escapeHtml(String(value).split('\n').map(printable).join('\n'));
}

/** Escapes whatever is put into it, unless that came from here. */
function html(strings: TemplateStringsArray, ...values: unknown[]): Html {
  return new Html(strings.reduce((markup, next, index) => markup + render(values[index - 1]) + next));
}

function onDemand(label: string, text: string | undefined): Html | undefined {
  return text
    ? html`<details>
        <summary>${label}</summary>
        <pre>${JSON.stringify(parseJson(text), undefined, 2) ?? text}</pre>
      </details>`
    : undefined;
}

function facts(rows: readonly [string, string][]): Html {
  return html`<dl>
    ${rows.map(
      ([label, text]) =>
        html`<dt>${label}</dt>
          <dd>${label === 'at' || label === 'replay' ? html`<code>${text}</code>` : text}</dd>`,
    )}
  </dl>`;
}

function lanes(timeline: readonly TimelineEntry[]): Html {
  const names = [...new Set(['caller', 'model', ...timeline.map(({ lane }) => lane)])];
  const events = timeline.map(({ atMs, lane, text, fault, evidence, request, response }, index) => {
    const classes = ['event', fault && 'faulty', evidence && 'evidence'].filter(Boolean).join(' ');
    return html`<time style="--row:${index + 2}">${clockTime(atMs)}</time>
      <div class="${classes}" style="--row:${index + 2};--lane:${names.indexOf(lane) + 2}">
        <i>${lane}</i
        >${fault && html`<b>${fault}</b>`}${text}${onDemand('request', request)}${onDemand('reply', response)}
      </div>`;
  });
  const heads = names.map((name, index) => html`<div class="lane" style="--lane:${index + 2}">${name}</div>`);
  return html`<div class="lanes" style="--lanes:${names.length};--rows:${timeline.length + 1}">${heads}${events}</div>`;
}

function failureCard(failure: Failure): Html {
  const { property, message, timeline, scenario, log } = failure;
  return html`<article>
    <h3><span class="bad">${property}</span> ${message}</h3>
    ${lanes(timeline)}${facts(factsAbout(failure))}${onDemand('scenario', JSON.stringify(scenario))}${onDemand('log', log)}
  </article>`;
}

function cell(counts: Counts | undefined): Html {
  if (counts?.violated) return html`<td class="bad">✗ ${counts.violated}</td>`;
  return counts?.held ? html`<td class="good">${counts.held}</td>` : html`<td></td>`;
}

function coverageGrid({ coverage }: LoopResult): Html {
  const names = Object.keys(coverage.properties);
  const rows = Object.entries(coverage.faults).map(
    ([kind, { delivered, properties }]) =>
      html`<tr>
        <th scope="row">${kind}</th>
        <td>${delivered}</td>
        ${names.map((name) => cell(properties[name]))}
      </tr>`,
  );
  const tools = Object.entries(coverage.tools).map(([name, { runs, faults, properties }]): [string, string] => [
    name,
    `ran in ${runs} scenarios. Faults: ${faults.join(', ') || 'none'}. Held: ${properties.join(', ') || 'none'}.`,
  ]);
  return html`<h3>Faults by property</h3>
    <p class="soft">
      Scenarios with the fault in which the property held, or was violated (✗). Empty: never exercised.
    </p>
    <div class="scroll">
      <table>
        <thead>
          <tr>
            <td></td>
            ${['delivered', ...names].map((name) => html`<th scope="col"><span>${name}</span></th>`)}
          </tr>
        </thead>
        <tbody>
          ${rows}
        </tbody>
      </table>
    </div>
    ${
      tools.length > 0 &&
      html`<h3>Tools</h3>
        ${facts(tools)}`
    }`;
}

function loopSection(loop: LoopResult): Html {
  const { file, failures, runs } = loop;
  const tone = { failed: 'bad', unknown: 'warn', passed: 'good' }[standingOf(loop)];
  return html`<section>
    <h2>${file} <span class="${tone}">${verdictOf(loop)}</span></h2>
    ${runs > 0 && html`<p class="soft">${headline(loop)}</p>`}${obstaclesOf(loop).map((text) => html`<p class="warn">${text}</p>`)}
    ${failures.map(failureCard)}${facts([...(runs > 0 ? coverageOf(loop) : []), ...caveatsOf(loop)])}${runs > 0 && coverageGrid(loop)}
  </section>`;
}

/** One page that needs no script and loads nothing. */
export function htmlReport({ loops }: Report): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>loopcheck report</title>
        <style>
          ${new Html(STYLE)}
        </style>
      </head>
      <body>
        <h1>loopcheck</h1>
        ${loops.map(loopSection)}
      </body>
    </html> `.markup;
}
