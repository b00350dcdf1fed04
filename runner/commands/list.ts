import { FAULTS } from '../../harness/scenario/faults/index.js';
import { PROPERTIES } from '../../properties/index.js';

export function list(): number {
  const row = (name: string, text: string): string => `  ${name.padEnd(24)}${text}`;
  const properties = PROPERTIES.map(({ name, summary, enabledBy }) =>
    row(name, enabledBy ? `${summary} On with ${enabledBy.option}.` : summary),
  );
  const faults = Object.entries(FAULTS).map(([kind, { summary }]) => row(kind, summary));
  console.log(
    ['Properties (leave out with --skip)', ...properties, '', 'Faults (leave out with --skip-fault)', ...faults].join(
      '\n',
    ),
  );
  return 0;
}
