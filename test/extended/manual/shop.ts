// The skills that the manual speaks of and does not show.
import { skill } from '../../support/skills.js';

export const ORDER = '10203040';

const text = { type: 'string' };
const order_id = { type: 'string', pattern: '^\\d{8}$' };

/** Refuses any other field, so that an example cannot invent one. */
const taking = (properties: object, required = Object.keys(properties)) => ({
  input_schema: { type: 'object', properties, required, additionalProperties: false },
});

export const REFUND_ORDER = {
  name: 'refund_order',
  description: 'Refunds an order, and gives the customer their money back.',
  confirm: 'has(input.amount) && input.amount > 100',
  calls: ['get_order'],
  errors: ['ORDER_NOT_FOUND'],
  ...taking({ order_id, amount: { type: 'number', minimum: 1, maximum: 500 } }, ['order_id']),
};

export const REFUND_CODE = `import { SkillError } from 'skillmesh';

export const setup = () => ({ payments: { refund: () => ({ refund_id: 'r-17' }) } });

export default async function execute({ order_id }, ctx) {
  if (order_id !== '${ORDER}') throw new SkillError('ORDER_NOT_FOUND', 'There is no such order.');

  const order = await ctx.invoke('get_order', { order_id });
  return ctx.deps.payments.refund(order.data.total);
}`;

const quote = (version: string) => skill('quote', { version, read_only: true, idempotent: true });

export const RELEASED = [
  skill('get_order', {
    description: 'Gets one order, with its state.',
    use_when: ['A customer asks about an order.'],
    not_for: ['Refunds.'],
    read_only: true,
    idempotent: true,
    ...taking({ order_id: text }),
    execute: () => ({ state: 'delivered', total: 20, items: [{ sku: 'A1' }] }),
  }),
  skill('void_refund', taking({ refund_id: text })),
  skill('release_stock', taking({ sku: text })),
  skill('track_parcel', { description: 'Says where a parcel is.' }),
  skill('list_orders', { ...taking({ user_id: text }), bind: { user_id: '{{user.id}}' } }),
  skill('export_orders', taking({ month: text })),
  skill('pay', { version: '1.0.0', ...taking({ id: { type: 'integer' } }, []) }),
  quote('1.0.0'),
];

export const BREAKING = [
  skill('pay', { version: '1.1.0', ...taking({ id: { type: 'integer' } }) }),
];
export const STAGED = [quote('1.1.0')];
