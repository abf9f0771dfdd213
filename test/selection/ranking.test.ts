import { describe, expect, test } from 'vitest';
import { selectorOf, similarPairs } from '../../dist/selection/index.js';

const SHOP = [
  { name: 'get_weather', description: 'Gives the forecast for a city.' },
  { name: 'refundOrder', description: 'Pays money back.', call_first: ['orders.lookup'] },
  { name: 'orders.lookup', description: 'Reads an order.', call_first: ['sign_in'] },
  { name: 'sign_in', description: 'Starts a visit.', call_first: ['refundOrder'] },
  { name: 'parseHTMLPage', description: 'Reads markup.', tags: ['web'] },
  { name: 'kuaidi', description: '查询快递的物流状态。' },
  { name: 'fanyi', description: '把文本翻译成英文。' },
  { name: 'notify', description: 'Sends a message.', utterances: ['ping my colleague'] },
  { name: 'till', description: 'Adds up.', use_when: ['An invoice is due'] },
];

async function names(manifests, query, options = {}, routing = {}) {
  const selector = await selectorOf(manifests);
  selector.configure(routing);
  return (await selector.find(query, options)).skills.map((it) => it.name);
}

const twins = (more = {}) => [
  { name: 'mail_x', description: 'Sends an email.' },
  { name: 'mail_z', description: 'Sends an email.', ...more },
];
const [X_FIRST, Z_FIRST] = [
  ['mail_x', 'mail_z'],
  ['mail_z', 'mail_x'],
];

test.each([
  ['how is the weather?', ['get_weather']],
  ['parsing some html', ['parseHTMLPage']],
  ['ＷＥＡＴＨＥＲ', ['get_weather']],
  ['帮我查一下我的快递到哪了', ['kuaidi']],
  ['ping Ada', ['notify']],
  ['my invoices', ['till']],
  ['compose a sonnet about the sea', []],
  ['请给我讲一个笑话', []],
  ['compose a long sad sonnet on stormy seas, gulls, sailors, ships, salt, rum and a city', []],
  ['?!', []],
])('%s', async (query, expected) => {
  expect(await names(SHOP, query)).toEqual(expected);
});

test('digits that end a word tell skills apart', async () => {
  const skills = ['hash_sha256', 'hash_sha512', 's3_put'].map((name) => ({
    name,
    description: 'Does it.',
  }));

  expect((await names(skills, 'hash with sha512'))[0]).toBe('hash_sha512');
  expect(await names(skills, 'S3')).toEqual(['s3_put']);
  expect(await names(skills, '512')).toEqual([]);
});

test('a word that every skill has finds them only if it is most of the request', async () => {
  const shop = [...'bcefghjklnopqruvwxyz'].map((it) => ({ name: it, description: 'On orders.' }));

  expect(await names(shop, 'orders')).toHaveLength(5);
  expect(await names(shop, 'name the orders of Greek columns')).toEqual([]);
});

test('not_for counts against a skill, but not by the words that the skill shares with it', async () => {
  const skills = twins({ priority: 50, not_for: ['Sending a newsletter'] });

  expect(await names(skills, 'send an email')).toEqual(Z_FIRST);
  expect((await names(skills, 'send the newsletter by email'))[0]).toBe('mail_x');
});

test('priority and recent use break a near tie, and no more', async () => {
  const skills = [
    { name: 'mail_x', description: 'Sends an email with an attachment.' },
    { name: 'mail_z', description: 'Sends an email, quickly and cheaply.', priority: 100 },
  ];

  expect(await names(skills, 'send an email')).toEqual(Z_FIRST);
  expect(await names(twins(), 'send an email')).toEqual(X_FIRST);
  expect(await names(twins(), 'send an email', { recent: Z_FIRST })).toEqual(Z_FIRST);
  expect(await names(skills, 'email an attachment', { recent: ['mail_z'] })).toEqual(X_FIRST);
  expect(await names(skills, 'the weather', { recent: ['mail_z'] })).toEqual([]);
});

test('prerequisites come along, through a cycle too, as far as they may be used', async () => {
  const usable = (name) => name !== 'sign_in';

  expect(await names(SHOP, 'refund')).toEqual(['refundOrder', 'orders.lookup', 'sign_in']);
  expect(await names(SHOP, 'refund', { usable })).toEqual(['refundOrder', 'orders.lookup']);
  expect(await names(SHOP, 'refund', { topK: 1 })).toEqual(['refundOrder']);
});

test.each([
  'Book a cheap direct flight to Oslo, and then check the weather forecast.',
  'Book a cheap direct flight and tell me the weather forecast',
  'Book a cheap direct flight，然后 weather forecast',
])('each intent gets a place: %s', async (query) => {
  const flights = [...'bcef'].map((it) => ({
    name: `book_flight_${it}`,
    description: 'Books a cheap direct flight.',
  }));

  expect(await names([...SHOP, ...flights], query, { topK: 2 })).toContain('get_weather');
  expect(await names([...SHOP, ...flights], query, { topK: 2 })).toContain('book_flight_b');
});

test('skills that are left out take no places, however many they are', async () => {
  const hidden = Array.from({ length: 200 }, (_, at) => ({
    name: `weather_${at}`,
    description: 'Weather.',
  }));
  const usable = (name) => !name.startsWith('weather_');

  expect(await names([...hidden, ...SHOP], 'weather', { usable })).toEqual(['get_weather']);
  expect(await names(SHOP, 'weather html', { tags: ['web'] })).toEqual(['parseHTMLPage']);
});

describe('rules', () => {
  const rules = [
    { skill: 'till', keywords: ['VAT', '发票', 'c++'] },
    { skill: 'notify', pattern: '\\bINC-\\d+' },
    { skill: 'kuaidi', pattern: '^(a+)+$' },
    { skill: 'gone', keywords: ['weather'] },
  ];

  test.each([
    ['weather and vat', ['till', 'get_weather']],
    ['开发票', ['till']],
    ['算vat吧', ['till']],
    ['in C++?', ['till']],
    ['a private vault', []],
    ['see inc-12', ['notify']],
    [`${'a'.repeat(500)}!`, []],
  ])('%#', async (query, expected) => {
    expect(await names(SHOP, query, {}, { rules })).toEqual(expected);
  });

  test('offer no skill that may not be used', async () => {
    expect(await names(SHOP, 'VAT', { usable: () => false }, { rules })).toEqual([]);
  });
});

test('a selector that has seen changes ranks as a fresh one does', async () => {
  const selector = await selectorOf([...twins(), { name: 'till', description: 'The weather.' }]);
  for (const manifest of SHOP) selector.set(manifest);
  for (const { name } of twins()) selector.delete(name);

  const query = 'email the weather and an invoice';
  expect(await selector.find(query)).toEqual(await (await selectorOf(SHOP)).find(query));
});

test('similar skills are paired, with the words that they share', () => {
  expect(similarPairs([...SHOP, ...twins()])).toMatchObject([
    { names: X_FIRST, words: expect.arrayContaining(['email']) },
  ]);
});
