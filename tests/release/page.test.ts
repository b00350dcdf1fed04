import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { project, ROOT } from '../support/project.js';

const { cwd, run } = project();
let browser;

beforeAll(async () => {
  await run([join(ROOT, 'fixtures/classifier/broken.loop.ts'), '--html', 'report.html']);
  browser = await chromium.launch({ executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim() });
});
afterAll(() => browser?.close());

test.for([
  ['light', 1280],
  ['dark', 1280],
  ['light', 375],
  ['dark', 375],
])('the page reads in %s at %i px', async ([colorScheme, width]) => {
  const page = await browser.newPage({ colorScheme, viewport: { width, height: 900 } });
  const loaded = [];
  page.on('request', (request) => loaded.push(request.url()));
  const url = pathToFileURL(join(cwd, 'report.html')).href;
  await page.goto(url);
  expect(loaded).toEqual([url]);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)')).toBe(
    colorScheme === 'light',
  );

  const failure = page.locator('article').first();
  const lanesInUse = await failure
    .locator('.event')
    .evaluateAll((events) => new Set(events.map((event) => event.getBoundingClientRect().left)).size);
  expect(lanesInUse).toBe(width > 800 ? 3 : 1);

  const body = failure.locator('details pre').first();
  expect(await body.isVisible()).toBe(false);
  await failure.getByText('request', { exact: true }).first().click();
  expect(await body.innerText()).toContain('functionDeclarations');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
  expect(await page.locator('tr', { hasText: 'tool.rate-limit' }).locator('td.bad').count()).toBe(2);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${colorScheme}-${width}.png`), fullPage: true });
});
