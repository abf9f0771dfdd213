import { describe, expect, it } from 'vitest';
import { finderOf } from '../../dist/contracts/policies/finders.js';
import { Masking } from '../../dist/contracts/policies/mask.js';
import type { Json } from '../support/wire.js';

const mask = (value: unknown, rules: Json[] = ['email', 'card', 'key']) =>
  new Masking(rules.map((rule) => ({ policy: 'p', find: finderOf(rule) }))).value(value);

// Put together here, so that no scanner takes this file for a leak.
const filled = (prefix: string, length: number) => prefix + 'A'.repeat(length);
const pem = (edge: string) => `-----${edge} RSA PRIVATE KEY-----`;

describe('a mask', () => {
  it.each([
    ['Write to ada.l+news@mail.example.co.uk.', 'Write to ***.'],
    ["'o'hara@example.com', <jörg@bücher.de>", "'***', <***>"],
    ['?to=ada%40example.com&x=1', '?to=***&x=1'],
    ['4111111111111111', '***'],
    ['card 4111 1111 1111 1111 123', 'card *** 123'],
    ['in 2024 5555-5555-5555-4444', 'in 2024 ***'],
    ['3782 822463 10005 or 378282246310005', '*** or ***'],
    ['6205 5000 0000 0000 004', '***'],
    [String.raw`"a\n4111111111111111"`, String.raw`"a\n***"`],
    [
      String.raw`"a\nada@example.com \u003cbo@example.com\u003e"`,
      String.raw`"a\n*** \u003c***\u003e"`,
    ],
    ['4111\u202f1111\u202f1111\u202f1111 card%3D4111111111111111', '*** card%3D***'],
    [
      `?next=t%3D${filled('ghp_', 36)}&auth=${filled('Bearer%20', 30)}`,
      '?next=t%3D***&auth=Bearer%20***',
    ],
    [`id=${filled('AKIA', 16)};`, 'id=***;'],
    [`${filled('ghp_', 36)} ${filled('sk-proj-', 40)} ${filled('sk_live_', 24)}`, '*** *** ***'],
    [`${filled('eyJ', 17)}.${filled('eyJ', 30)}.${filled('', 43)}!`, '***!'],
    [filled('Authorization: Bearer ', 30), 'Authorization: Bearer ***'],
    [`a ${pem('BEGIN')}\nMIIE\n${pem('END')} b`, 'a *** b'],
    [`a ${pem('BEGIN')}\nMIIE`, 'a ***'],
  ])('turns %s into %s', (text, expected) => expect(mask(text)).toBe(expected));

  it.each([
    'get_order@1.2.0, tool@1.2.0-rc.next, @scope/package, logo@2x.png, ada@localhost',
    'git@example.com:shop/app.git ssh://git@example.com/shop/app.git',
    '2026-03-01T10:00:00Z 20260301100000 1772359200003 1772359200000005',
    '4111111111111112 0.4111111111111111 x4111111111111111 41111111111111110000',
    '550e8400-e29b-41d4-a716-446655440000 01JNB7Q0Z8S6W1V4R9T2K3M5XY +49 30 1234 5678',
    'task-management-for-small-and-large-teams, sk-learn, Bearer of bad news',
    'Bearer authentication/authorization, the bearer token-based-authentication',
  ])('leaves %s alone', (text) => expect(mask(text)).toBe(text));

  it('hides numbers and keys, loses no entry, and changes nothing in place', () => {
    const value = { 'a@x.org': 1, 'b@x.org': [4111111111111111, 12, 2n ** 63n], '***': null };

    expect(mask(value)).toEqual({ '*** 2': 1, '*** 3': ['***', 12, 2n ** 63n], '***': null });
    expect(value['b@x.org'][0]).toBe(4111111111111111);
  });

  it('lets every rule see the whole text', () => {
    expect(mask('4111 1111 1111 1111', [{ pattern: '^\\d{4}' }, 'card'])).toBe('***');
    expect(mask('😀 EMP-12, b', [{ pattern: '(?i)emp-\\d+' }, { pattern: 'x*' }])).toBe(
      '😀 ***, b',
    );
  });

  it("masks MCP text, and leaves an image's bytes", () => {
    const image = { type: 'image', mimeType: 'image/png', data: 'AAAA1234' };

    expect(mask([image, { type: 'text', text: 'PIN 1234' }], [{ pattern: '\\d{4}' }])).toEqual([
      image,
      { type: 'text', text: 'PIN ***' },
    ]);
  });

  // A search that took quadratic time would not end within the test's limit.
  it.each(['a', 'a@', '@a.', '1', '1111 ', 'eyJ-', 'eyJaaaaaaaaa ', '-----BEGIN ', 'sk-'])(
    'gets through 500 kB of %s',
    (part) => {
      const text = part.repeat(500_000 / part.length);
      expect(mask(text)).toBe(text);
    },
  );
});
