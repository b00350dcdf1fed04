import { test } from 'vitest';
import { follow } from '../support/manual.js';

test('the tutorial works word for word', () => follow('docs/tutorial.md'));
