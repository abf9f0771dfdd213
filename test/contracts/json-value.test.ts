import fc from 'fast-check';
import { parseJson, toJson } from 'skillmesh';
import { expect, test } from 'vitest';
import { canonicalJson } from '../../dist/util/json.js';
import { quoted } from '../../dist/util/json-members.js';
import { JsonValue } from '../../dist/util/json-value.js';

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.string({ unit: 'binary' }), fc.double({ noNaN: true }), fc.bigInt()),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom('a', 'b', 'B', '', '2', '10', 'é', '😀', '～'), tie('value'), {
      maxKeys: 3,
      noNullPrototype: true,
    }),
  ),
}));

test('an input has the same canonical text whether or not its keys came sorted', () => {
  fc.assert(
    fc.property(value, (it) => void expect(new JsonValue(it).canonical).toBe(canonicalJson(it))),
    { seed: 1, numRuns: 2000 },
  );
});

test('any text is quoted as JSON.stringify would quote it', () => {
  const text = fc.string({
    unit: fc
      .integer({ min: 0, max: 0xffff })
      .map((it) => String.fromCharCode(it % 2 ? it : it % 131)),
    maxLength: 3,
  });

  fc.assert(
    fc.property(text, (it) => void expect(quoted(it)).toBe(JSON.stringify(it))),
    { seed: 1, numRuns: 2000, examples: [['"'], ['\\'], ['\n'], ['\ud800']] },
  );
});

test('a long number is found beside a text with millions of escapes', () => {
  const [text, id] = [`host 192.168.100.200 ${'\n'.repeat(4_000_000)}`, 725653563933458433n];

  expect(parseJson(toJson([text, id])).at(1)).toBe(id);
});
