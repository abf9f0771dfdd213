// python/tests/offer/test_vectors.py holds the Python package to the same file.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readArguments } from '../../dist/agents/offer/arguments.js';
import { fieldNames, toolNames } from '../../dist/agents/offer/names.js';
import { offerOf } from '../../dist/agents/offer/offer.js';
import { isPortablePattern } from '../../dist/agents/offer/portable-pattern.js';
import { portableSchema } from '../../dist/agents/offer/portable-schema.js';
import { resultParts } from '../../dist/agents/offer/result-parts.js';
import { resultText } from '../../dist/agents/offer/result-text.js';
import { keyOf } from '../../dist/agents/offer/tool-call.js';
import { parseJson, toJson } from '../../dist/util/json-text.js';

const text = readFileSync(new URL('../vectors/offer.json', import.meta.url), 'utf8');
const vectors = parseJson(text.replace(/<(\d+) (.)>/gu, (_, times, it) => it.repeat(times)));

test.for(vectors.names)('tool names %#', ({ skills, reserved, names }) => {
  expect(Object.fromEntries(toolNames(skills, reserved))).toEqual(names);
});

test.for(vectors.fields)('field names %#', ({ fields, names }) => {
  expect(Object.fromEntries(fieldNames(fields))).toEqual(names);
});

test('patterns', () => {
  const { portable, other } = vectors.patterns;
  expect([...portable, ...other].filter(isPortablePattern)).toEqual(portable);
});

test.for(vectors.schemas)('a schema: $about', ({ schema, portable }) => {
  expect(toJson(portableSchema(schema))).toBe(toJson(portable));
});

test.for(vectors.tools.budgets)('tools in $max_tokens tokens', ({ max_tokens, tools }) => {
  const skills = vectors.tools.cards.map((card) => ({ card }));
  const offer = offerOf({ skills }, { format: 'openai', maxTokens: max_tokens });

  expect(offer.tools.map((tool) => tool.function)).toEqual(tools);
});

// Python finds again in each process, so the model's reply stands where the decision does here.
test.for(vectors.keys)('key %#', ({ session_id, reply, key, ...call }) => {
  const intended = { skill: call.name, input: parseJson(call.arguments) };
  expect(keyOf(call, intended, { session: session_id, decision: reply })).toBe(key);
});

test.for(vectors.arguments)('the arguments $text', ({ text, code, input, warnings }) => {
  const read = readArguments(text);

  if (code) expect(read.error.code).toBe(code);
  else expect(read).toEqual({ ok: true, data: input, warnings });
});

test.for(vectors.results)('a result: $about', ({ answer, text, parts }) => {
  const shown = resultParts(answer)?.map(
    (part) => part.text ?? { base64: part.data, media_type: part.mediaType },
  );

  expect([resultText(answer), shown ?? null]).toEqual([text, parts]);
});
