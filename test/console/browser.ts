import { execFileSync } from 'node:child_process';
import { type BrowserContextOptions, chromium, type Locator } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';

const executablePath =
  process.env.CHROMIUM_BIN ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();

// No name resolves, so nothing but the console on loopback can be reached.
export const browser = await chromium.launch({
  executablePath,
  args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
afterAll(() => browser.close());

/** A tab for one test, which fails if the page throws, breaks its policy or asks another site. */
export async function openTab(url: string, view = '', options: BrowserContextOptions = {}) {
  const page = await browser.newPage(options);
  const mishaps: string[] = [];

  page.on('pageerror', (error) => mishaps.push(error.message));
  page.on('request', (it) => it.url().startsWith(url) || mishaps.push(it.url()));
  page.on('console', (it) => /Policy|Trusted/.test(it.text()) && mishaps.push(it.text()));

  onTestFinished(async () => {
    await page.close();
    expect(mishaps).toEqual([]);
  });

  await page.goto(`${url}/#/${view}`);

  return {
    page,
    main: page.getByRole('main'),
    go: (view: string) => page.goto(`${url}/#/${view}`),
    card: (name: string | RegExp) => page.getByRole('region', { name }),
    row: (hasText: string) => page.getByRole('row').filter({ hasText }),
    button: (name: string, within: Locator = page.locator('body')) =>
      within.getByRole('button', { name, exact: true }),
  };
}

/** Its text, with single spaces, as soon as that is as expected. */
export const textOf = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' '), {
    interval: 100,
  });
