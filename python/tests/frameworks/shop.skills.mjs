import { appendFileSync } from 'node:fs';
import { defineSkill, SkillError, toJson } from 'skillmesh';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const object = (properties, ...required) => ({ type: 'object', properties, required });
const order = (more) => object({ order_id: { type: 'string' }, ...more }, 'order_id');

/** A skill that notes each of its runs in a file, where the tests count them. */
const noted = ({ execute, ...manifest }) =>
  defineSkill({
    ...manifest,
    execute(input, ctx) {
      appendFileSync('runs.jsonl', `${toJson({ skill: manifest.name, input })}\n`);
      return execute(input, ctx);
    },
  });

export const skills = [
  noted({
    name: 'get_order',
    description: 'Tells where an order is.',
    read_only: true,
    input_schema: order({ verbose: { type: 'boolean' } }),
    execute: ({ order_id }) => ({ order_id, state: 'shipped' }),
  }),
  noted({
    name: 'orders.note',
    description: 'Adds a note to an order.',
    input_schema: order({ text: { type: 'string' } }),
    execute: () => ({ noted: true }),
  }),
  noted({
    name: 'refund_order',
    description: 'Refunds an order.',
    confirm: 'input.amount > 10',
    input_schema: order({ amount: { type: 'number', default: 50 } }),
    dryRun: ({ order_id, amount }) => ({ summary: `Refund ${amount} for ${order_id}.` }),
    execute: ({ amount }) => ({ refunded: amount }),
  }),
  noted({
    name: 'transfer',
    description: 'Transfers a sum.',
    input_schema: object({ amount: { anyOf: [{ type: 'number' }, { type: 'string' }] } }),
    execute: (input) => input,
  }),
  noted({
    name: 'cancel_order',
    description: 'Cancels an order.',
    errors: ['ALREADY_SHIPPED'],
    input_schema: order(),
    execute() {
      throw new SkillError('ALREADY_SHIPPED', 'It has left.', { suggestion: 'Offer a return.' });
    },
  }),
  noted({
    name: 'void_voucher',
    description: 'Voids a voucher.',
    confirm: true,
    confirm_ttl_ms: 1000,
    input_schema: order(),
    execute: () => ({ voided: true }),
  }),
  noted({
    name: 'close_account',
    description: 'Closes an account.',
    confirm: true,
    calls: ['refund_order'],
    input_schema: order(),
    async execute(input, ctx) {
      const { ok, error } = await ctx.invoke('refund_order', input);
      if (!ok) throw new SkillError(error.code, error.message, error);
      return { closed: true };
    },
  }),
  noted({
    name: 'get_tweet',
    description: 'Gets a tweet by its id.',
    read_only: true,
    input_schema: object({ id: { type: 'integer' } }, 'id'),
    execute: ({ id }) => ({ id }),
  }),
  noted({
    name: 'take_photo',
    description: 'Takes a photo.',
    read_only: true,
    input_schema: object({}),
    execute: () => ({
      text: 'The shelf.',
      mcp_content: [
        { type: 'text', text: 'The shelf.' },
        { type: 'image', data: PIXEL, mimeType: 'image/png' },
      ],
    }),
  }),
  // Only the first has the tag, and `find` adds the others for its sake.
  ...[
    { name: 'brew', tags: ['kitchen'], call_first: ['grind'] },
    { name: 'grind', call_first: ['roast'] },
    { name: 'roast' },
  ].map((fields) =>
    noted({ ...fields, description: 'Coffee.', input_schema: object({}), execute: () => ({}) }),
  ),
  noted({
    name: 'set_theme',
    description: 'Sets a theme.',
    // Names that frameworks use for arguments of their own.
    input_schema: object(
      Object.fromEntries(
        ['config', 'runtime', 'self', 'callbacks', 'run_manager', 'kwargs', 'title'].map((name) => [
          name,
          { type: 'string' },
        ]),
      ),
    ),
    execute: () => ({ set: true }),
  }),
];
