import { randomUUID } from 'node:crypto';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { testSkill } from 'skillmesh/testing';
import * as v from 'valibot';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { codeOf, skill } from '../../support/skills.js';
import { stage } from '../../support/stage.js';

async function open(fields: object, options = {}) {
  const subject = await testSkill(skill('book_room', fields), options);
  onTestFinished(subject.close);
  return subject;
}

const ORDER = 'must be after start';
const double = (n: number) => n * 2;
let shift = 'early';
const currentShift = () => shift;

const valibotBooking = v.pipe(
  v.object({
    start: v.pipe(v.number(), v.description('The first day.')),
    end: v.number(),
    guests: v.optional(v.number(), 2),
    beds: v.optional(v.pipe(v.number(), v.transform(double)), 1),
  }),
  v.forward(
    v.check((it) => it.end > it.start, ORDER),
    ['end'],
  ),
);

const LIBRARIES = {
  zod: {
    booking: z
      .object({
        start: z.number().describe('The first day.'),
        end: z.number(),
        guests: z.number().default(2),
        beds: z.number().default(1).transform(double),
      })
      .refine((it) => it.end > it.start, { path: ['end'], message: ORDER }),
    receipt: z.object({
      total: z
        .number()
        .refine((it) => it > 0, 'must be paid')
        .transform(String),
      currency: z.string().default('EUR'),
      at: z.date(),
      id: z.bigint(),
    }),
    fresh: z.object({
      id: z.string().default(randomUUID),
      shift: z.string().default(currentShift).optional(),
    }),
    loose: z.object({ code: z.string().regex(/^ab$/i), mail: z.string().trim().email() }),
    notJson: [
      z.object({ at: z.date() }),
      z.object({ n: z.bigint() }),
      z.object({ all: z.set(z.string()) }),
    ],
  },
  valibot: {
    booking: valibotBooking,
    receipt: v.object({
      total: v.pipe(
        v.number(),
        v.check((it) => it > 0, 'must be paid'),
        v.transform(String),
      ),
      currency: v.optional(v.string(), 'EUR'),
      at: v.date(),
      id: v.bigint(),
    }),
    fresh: v.object({
      id: v.optional(v.string(), () => randomUUID()),
      shift: v.optional(v.string(), currentShift),
    }),
    loose: v.object({
      code: v.pipe(v.string(), v.regex(/^ab$/i)),
      mail: v.pipe(v.string(), v.trim(), v.email()),
    }),
    notJson: [
      v.object({ at: v.date() }),
      v.object({ n: v.bigint() }),
      v.object({ all: v.set(v.string()) }),
    ],
  },
  arktype: {
    booking: type({
      start: type('number').describe('The first day.'),
      end: 'number',
      guests: 'number = 2',
      beds: type('number').pipe(double).default(1),
    }).narrow((it, ctx) => it.end > it.start || ctx.reject({ path: ['end'], message: ORDER })),
    receipt: type({
      total: type('number')
        .narrow((it, ctx) => it > 0 || ctx.mustBe('paid'))
        .pipe(String),
      currency: 'string = "EUR"',
      at: 'Date',
      id: 'bigint',
    }),
    fresh: type({ id: ['string', '=', () => randomUUID()], shift: ['string', '=', currentShift] }),
    loose: type({ code: /^ab$/i, mail: type('string.trim').to('string.email') }),
    notJson: [type({ at: 'Date' }), type({ n: 'bigint' }), type({ all: 'Set' })],
  },
};

describe.each(Object.entries(LIBRARIES))(
  '%s',
  (_name, { booking, receipt, fresh, loose, notJson }) => {
    test('the manifest has the input side, with descriptions and defaults', async () => {
      const { input_schema } = (await open({ input_schema: booking })).manifest;

      expect(input_schema.required.toSorted()).toEqual(['end', 'start']);
      expect(input_schema.properties).toMatchObject({
        start: { type: 'number', description: 'The first day.' },
        guests: { default: 2 },
        beds: { type: 'number' },
      });
    });

    test('every function gets the input with its defaults and transforms applied once', async () => {
      const [check, compensate, dryRun] = [vi.fn(), vi.fn(), vi.fn()];
      const fields = {
        input_schema: booking,
        check,
        compensate,
        dryRun,
        retry: { max_attempts: 2 },
      };
      const subject = await open(fields, { faults: ['SKILL_UNAVAILABLE'] });
      const parsed = { start: 1, end: 2, guests: 2, beds: 2 };

      expect((await subject.invoke({ start: 1, end: 2 })).data).toMatchObject(parsed);
      await subject.invoke({ start: 1, end: 2 }, { dry_run: true });
      for (const it of [check, compensate, dryRun]) expect(it.mock.lastCall[0]).toEqual(parsed);

      expect((await subject.invoke({ start: 1, end: '2', beds: 3 })).data).toMatchObject({
        end: 2,
        beds: 6,
      });
    });

    test('a refinement refuses with the field and its message, before any function runs', async () => {
      const execute = vi.fn();
      const subject = await open({ input_schema: booking, execute, check: execute });

      expect((await subject.invoke({ start: 2, end: 1 })).error).toMatchObject({
        code: 'INPUT_INVALID_FORMAT',
        message: `end: ${ORDER}`,
        details: { fields: [{ field: 'end', expected: ORDER }] },
      });
      expect(execute).not.toHaveBeenCalled();
    });

    test('output is refined and transformed, and the caller gets its output side', async () => {
      const execute = ({ total }) => ({ total, at: new Date(0), id: 2n ** 63n, secret: 1 });
      const subject = await open({ output_schema: receipt, execute });

      const paid = await subject.invoke({ total: 5 });
      expect(paid.warnings ?? []).toEqual([]);
      expect(paid.data).toEqual({
        total: '5',
        currency: 'EUR',
        at: '1970-01-01T00:00:00.000Z',
        id: 2n ** 63n,
      });

      const { error } = await subject.invoke({ total: 0 });
      expect(error.code).toBe('OUTPUT_INVALID');
      expect(error.message).toContain('total: must be paid');
    });

    test('a default that is a function is neither published nor frozen', async () => {
      shift = 'early';
      const subject = await open({ input_schema: fresh });
      const first = await subject.invoke({});
      shift = 'late';
      const second = await subject.invoke({});

      expect(subject.manifest.input_schema.properties).toEqual({
        id: { type: 'string' },
        shift: { type: 'string' },
      });
      expect(first.data.id).not.toBe(second.data.id);
      expect([first.data.shift, second.data.shift]).toEqual(['early', 'late']);
    });

    test("a pattern's flags and a trim before a check count", async () => {
      const subject = await open({ input_schema: loose });

      expect((await subject.invoke({ code: 'AB', mail: ' a@b.org ' })).data).toEqual({
        code: 'AB',
        mail: 'a@b.org',
      });

      const { error } = await subject.invoke({ code: 'secret-1', mail: 'secret-2' });
      expect(error.details.fields.map((it) => it.field)).toEqual(['code', 'mail']);
      expect(JSON.stringify(error)).not.toContain('secret');
    });

    test('input that JSON cannot carry is refused with the skill', async () => {
      const causes = [
        /JSON cannot carry a Date; use /,
        /not a bigint; /,
        /JSON cannot carry a set/i,
      ];

      for (const [at, input_schema] of notJson.entries()) {
        await expect(open({ input_schema })).rejects.toThrow(causes[at]);
      }
    });
  },
);

test.each([
  ['zod', (isFree) => z.object({ room: z.string().refine(isFree, 'is taken') })],
  [
    'valibot',
    (isFree) => v.objectAsync({ room: v.pipeAsync(v.string(), v.checkAsync(isFree, 'is taken')) }),
  ],
])('an async refinement of %s runs once, and may throw', async (_name, schemaWith) => {
  const isFree = vi.fn(async (room) =>
    room === 'x' ? Promise.reject(new Error('down')) : room === 'a',
  );
  const subject = await open({ input_schema: schemaWith(isFree) });

  expect(codeOf(await subject.invoke({ room: 'a' }))).toBe('ok');
  expect((await subject.invoke({ room: 'b' })).error.message).toBe('room: is taken');
  expect(isFree).toHaveBeenCalledTimes(2);
  expect(codeOf(await subject.invoke({ room: 'x' }))).toBe('EXECUTION_ERROR');
});

const Tree = z.object({
  name: z.string(),
  get children() {
    return z.array(Tree).default([]);
  },
});

test.each([
  [Tree, { name: 'a', children: [{ name: 'b' }] }, { children: [{ children: [] }] }],
  [
    z.object({ at: z.coerce.date().transform((it) => it.getTime()) }),
    { at: '1970-01-02' },
    { at: 86_400_000 },
  ],
  [z.object({ id: z.coerce.bigint() }), { id: 2n ** 64n - 1n }, { id: 2n ** 64n - 1n }],
  [z.object({ note: z.string().refine(Boolean).default('') }), {}, { note: '' }],
  [z.object({ slug: z.string().regex(/^[\w-.]+Z?$/) }), { slug: 'a-b' }, { slug: 'a-b' }],
  [
    z.discriminatedUnion('op', [
      z.object({ op: z.literal('a'), n: z.int().default(1) }),
      z.object({ op: z.literal('b') }),
    ]),
    { op: 'a' },
    { n: 1 },
  ],
  [
    v.object({ at: v.pipe(v.string(), v.isoDateTime()) }),
    { at: '2024-01-02T03:04' },
    { at: '2024-01-02T03:04' },
  ],
  [toStandardJsonSchema(valibotBooking), { start: 1, end: 2 }, { beds: 2 }],
])('what the library takes reaches the skill: %#', async (input_schema, input, data) => {
  expect(await (await open({ input_schema })).invoke(input)).toMatchObject({ ok: true, data });
});

test('zod/mini has its descriptions, constant defaults and refinements', async () => {
  const input_schema = mini.object({
    n: mini._default(mini.number(), 2).check(mini.describe('How many.')),
    id: mini._default(mini.string(), randomUUID),
    word: mini.string().check(mini.refine((it) => it !== 'no', 'must be kind')),
  });
  const subject = await open({ input_schema });

  expect(subject.manifest.input_schema.properties).toEqual({
    n: { type: 'number', default: 2, description: 'How many.' },
    id: { type: 'string' },
    word: { type: 'string' },
  });
  expect((await subject.invoke({ word: 'no' })).error.message).toBe('word: must be kind');
});

test.each(
  [
    z.object({ a: z.string().prefault(currentShift) }),
    z.object({ a: z.string().default(currentShift).describe('A.').readonly() }),
    z.object({ a: z.string().catch(currentShift) }),
    z.object({ a: z.string().toLowerCase().default('AS IT IS') }),
    type({ a: type({ b: ['string', '=', currentShift] }).array() }),
    type({ a: ['string', ['string', '=', currentShift]] }),
    {
      '~standard': {
        ...z.object({ a: z.string().default(currentShift) })['~standard'],
        vendor: 'other',
      },
    },
  ].map((it) => [it]),
)('a default that only the library can apply is not published: %#', async (input_schema) => {
  const { manifest } = await open({ input_schema });
  expect(JSON.stringify(manifest.input_schema)).not.toContain('default');
});

test("zod's meta reaches the manifest, and a format needs no pattern", async () => {
  const to = z.email().meta({ title: 'To', examples: ['a@b.org'] });
  const { manifest } = await open({ input_schema: z.object({ to }) });

  expect(manifest.input_schema.properties.to).toEqual({
    type: 'string',
    format: 'email',
    title: 'To',
    examples: ['a@b.org'],
  });
});

test.each([
  [{ input_schema: z3.object({}) }, 'install zod 4.2 or later'],
  [{ input_schema: z.string() }, 'input_schema.type: expected "object"'],
  [
    { output_schema: z.object({ a: z.map(z.string(), z.string()) }) },
    'output_schema: properties.a: JSON cannot',
  ],
  [
    {
      input_schema: z.object({}),
      execute: undefined,
      workflow: { steps: [{ id: 'a', value: 1 }] },
    },
    'give it JSON Schema',
  ],
])('a schema that cannot be used says why: %#', async (fields, cause) => {
  await expect(open(fields)).rejects.toThrow(cause);
});

test('on a mesh, refused input opens no breaker and leaves its idempotency key free', async () => {
  const mesh = await stage();
  await mesh.router();
  const fields = { input_schema: LIBRARIES.zod.booking, breaker: { failures: 1 } };
  await mesh.runner({ skills: [skill('book_room', fields)] });
  const client = await mesh.client();
  const book = (end: number) =>
    client.invoke('book_room', { start: 1, end }, { idempotency_key: 'one' });

  for (const _ of [1, 2, 3]) expect(codeOf(await book(0))).toBe('INPUT_INVALID_FORMAT');
  expect((await book(2)).data).toEqual({ start: 1, end: 2, guests: 2, beds: 2 });
});
