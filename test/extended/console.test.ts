import { startRunner } from 'skillmesh';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openTab, textOf } from '../console/browser.js';
import { MARKUP, order_id, type Shop, startShop } from '../console/shop.js';
import { startConsoleCli } from '../console/support.js';
import { codeOf, skill } from '../support/skills.js';

let shop: Shop;

const open = (view = '', options = {}) => openTab(shop.web.url, view, options);

beforeAll(async () => {
  shop = await startShop();

  await shop.invoke('get_order', { order_id });
  await shop.invoke('order_status', {}, { trace_id: 'status' });
});

afterAll(() => shop.close());

test('the overview has the figures and charts, and leads from a failure to its cause', async () => {
  const { page, main, card } = await open();

  await textOf(main).toMatch(/Calls since \d\d:\d\d 4 .* Success 50% 2 failed/);
  await textOf(card('Needs attention')).toContain('track_parcel Failing 0%');

  for (const chart of ['Rate', 'Errors', 'Latency']) {
    const line = card(chart).locator('.line').last();
    await expect.poll(() => line.getAttribute('d')).toMatch(/\d 0\.\d/);
  }

  await card('Latest failures').getByRole('link', { name: 'status', exact: true }).first().click();
  await textOf(page.getByRole('alert')).toMatch(/The fault lies in the skill\. .*track_parcel/);

  const spans = page.getByRole('list', { name: 'Waterfall' }).getByRole('button');
  await textOf(spans).toMatch(/order_status .* get_order .* track_parcel 0\.1\.0 fault/);

  const [whole, step] = await Promise.all(
    ['order_status', 'track_parcel'].map((hasText) =>
      spans.filter({ hasText }).locator('.stretch').boundingBox(),
    ),
  );
  expect(step.x).toBeGreaterThan(whole.x);
  expect(step.width).toBeLessThan(whole.width);
});

test('the catalogue is filtered and opened by keyboard, and shows a contract', async () => {
  const { page, main, card } = await open();
  await textOf(main).toContain('Overview');

  await page.keyboard.type('gs');
  await textOf(main).toContain('7 skills');
  await page.keyboard.type('/items');
  await textOf(main).toContain('1 of 7 skills');

  const focused = () => page.locator(':focus').innerText();
  for (let tabs = 0; tabs < 12 && (await focused()) !== 'get_order'; tabs++) {
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');

  await textOf(page.getByRole('heading', { level: 1 })).toBe('get_order 0.1.0 Healthy');
  await textOf(card('Input')).toMatch(/order_id .* required On the receipt/);
  await textOf(card('Contract')).toContain('Read-only');

  await page.goBack();
  await textOf(main).toContain('1 of 7 skills');
});

test('runners show their load', async () => {
  const { row } = await open('runners');
  await textOf(row('7 skills')).toMatch(/Ready .* 0 of 8/);
});

test('events come live, can be filtered, and stand still when paused', async () => {
  const { page, main, button } = await open('events');
  const call = (trace_id: string) => shop.invoke('markup', {}, { trace_id });

  await textOf(main).toContain('runner.joined');
  await page.getByLabel('Type of event').selectOption('Calls');
  await page.getByRole('searchbox').fill('markup');
  await textOf(main).toContain('No event matches');

  await call('first');
  await textOf(main).toContain('first');

  await button('Pause').click();
  await call('second');
  await expect
    .poll(() => shop.web.ask('events', { text: 'second' }))
    .toHaveProperty('data.events.0');
  for (const _round of [1, 2]) await page.waitForResponse('**/api/summary');
  expect(await main.innerText()).not.toContain('second');

  await button('Resume').click();
  await textOf(main).toMatch(/second .* first/);
});

test('the playground finds a skill and calls it from its examples', async () => {
  const { page, main, card, button } = await open('playground');

  await page.getByRole('searchbox').fill('what is the total of my order');
  await page.keyboard.press('Enter');
  await textOf(card('Find a skill')).toContain('keyword search');
  await page.getByRole('button', { name: /^get_order/ }).click();

  await button('Call').click();
  await textOf(card('Answer')).toContain('"total": 42');

  await page.getByRole('button', { name: 'A short id' }).click();
  await button('Call').click();
  await textOf(card('Answer')).toContain('INPUT_INVALID_FORMAT');

  await page.getByLabel('Input').fill('{order_id: 1}');
  await page.keyboard.press('Control+Enter');
  await textOf(main).toContain('That is not JSON');
});

test('a dry run stays one when another example is taken', async () => {
  const { page } = await open('playground?skill=get_order');

  await page.getByLabel('Dry run').check();
  await page.getByRole('button', { name: 'A short id' }).click();

  await expect.poll(() => page.getByLabel('Input').inputValue()).toContain('"1"');
  expect(await page.getByLabel('Dry run').isChecked()).toBe(true);
});

test('a workflow can be given the context that only its step asks for', async () => {
  const workflow = { steps: [{ id: 'greeting', skill: 'greet', input: {} }] };
  const skills = [skill('welcome', { execute: undefined, workflow })];
  const runner = await startRunner({ server: shop.server, log: shop.log, skills });
  onTestFinished(() => runner.close());

  const { page, card, button } = await open('playground?skill=welcome');

  await page.getByText('Context', { exact: true }).click();
  await page.getByLabel('Its values').fill('{"user": {"name": "Grace"}}');
  await button('Call').click();
  await textOf(card('Answer')).toContain('Grace');
});

test('descriptions and results are shown as text', async () => {
  const { page, main, card, go, button } = await open('playground?skill=markup');

  await button('Call').click();
  await textOf(card('Answer')).toContain(JSON.stringify(MARKUP));

  for (const view of ['playground?skill=markup', 'skills', 'skills?id=markup']) {
    await go(view);
    await textOf(main).toContain(MARKUP);
    expect(await page.locator('#planted').count()).toBe(0);
  }
});

test.each([
  ['Approve', 'ok'],
  ['Deny', 'APPROVAL_DENIED'],
])('after "%s", a waiting call gets %s', async (verb, code) => {
  const { page, main, button } = await open('approvals');
  await textOf(main).toContain('Nothing waits for approval');

  const input = { verb, to: 'a\u200bb\u202ec\u{e0041} 👩‍💻' };
  const asked = await shop.invoke('refund', input);
  const { approval_id } = asked.error.details;
  await textOf(main).toContain('tester wants to call refund');
  await expect.poll(() => page.title()).toMatch(/^\(1\)/);

  await button(verb).click();
  await textOf(page.getByRole('dialog')).toContain('a\\u200bb\\u202ec\\udb40\\udc41 👩‍💻');
  await button(verb, page.getByRole('dialog')).click();
  await textOf(main).toContain('Nothing waits for approval');

  expect(codeOf(await shop.invoke('refund', input, { approval_id }))).toBe(code);
});

test('a shadow shows what differs, and is rolled back only once that is confirmed', async () => {
  const { page, card, button } = await open('rollouts');
  const state = async () =>
    (await shop.admin('status', { skill: 'quote' })).data.skills[0].rollout.state;

  await shop.admin('shadow', { skill: 'quote', version: '1.1.0', ignore: ['at'] });
  for (const _call of [1, 2, 3]) await shop.invoke('quote', {});
  await textOf(card(/quote/)).toMatch(/ignoring at\. 0 matched, 3 differed.* price 3/);

  await button('Roll back').click();
  await page.keyboard.press('Escape');
  expect(await state()).toBe('running');

  await button('Roll back').click();
  await button('Roll back', page.getByRole('dialog')).click();
  await textOf(card(/quote/)).toContain('An operator rolled back 1.1.0. 1.0.0 serves.');
  expect(await state()).toBe('rolled_back');
});

test("the theme is the system's, until one is chosen", async () => {
  const { page, button } = await open('', { colorScheme: 'dark' });
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [dark, light] = [/^rgb\(\d\d, /, /^rgb\(2\d\d, /];

  expect(await ground()).toMatch(dark);
  await button('Light').click();
  await page.reload();
  await expect.poll(ground).toMatch(light);
});

describe('with a token', () => {
  test('the page asks for it, and shows nothing of the mesh before', async () => {
    const token = 'a-token-of-24-characters';
    const env = { SKILLMESH_CONSOLE_TOKEN: token };
    const web = await startConsoleCli(['--server', shop.server], { env });
    onTestFinished(async () => void (await web.stop()));

    const { page, main, button } = await openTab(web.url, 'skills');

    await page.getByLabel('Token').fill('a-wrong-one');
    await button('Sign in').click();
    await textOf(main).toContain('That is not the token.');

    await page.getByLabel('Token').fill(token);
    await button('Sign in').click();
    await textOf(main).toContain('get_order');
  });
});
