import { setTimeout as delay } from 'node:timers/promises';
import { defineSkill } from '../../../dist/index.js';

const anything = { type: 'object', additionalProperties: true };
const runs = new Map();

/** Counts its runs under `key`, and takes `ms`. */
async function work({ key, ms = 0 }, { signal }) {
  runs.set(key, (runs.get(key) ?? 0) + 1);
  await delay(ms, undefined, { signal });
  return { key };
}

const skill = (name, description, fields) =>
  defineSkill({ name, description, input_schema: anything, ...fields });

export const echo = skill('echo', 'Gives its input back.', {
  read_only: true,
  execute: (input) => input,
});

export const pay = skill('pay', 'Pays, and must not run twice.', {
  timeout_ms: 60_000,
  execute: work,
});

export const look = skill('look', 'Looks, and may run twice.', {
  read_only: true,
  timeout_ms: 60_000,
  execute: work,
});

export const countRuns = skill('runs', 'Tells how often each key has run.', {
  read_only: true,
  execute: () => Object.fromEntries(runs),
});

export const getOrder = skill('get_order', 'Tells where an order is.', {
  read_only: true,
  execute: ({ order_id }) => ({ order_id, state: 'shipped' }),
});

export const myOrders = skill('my_orders', 'Lists the purchases of a customer.', {
  read_only: true,
  input_schema: {
    type: 'object',
    properties: { customer: { type: 'string' }, user: { type: 'string' } },
  },
  bind: { customer: '{{user.customer_id}}', user: '{{caller.user}}' },
  execute: ({ customer, user }) => ({ customer, user }),
});

export const refundOrder = skill('refund_order', 'Gives money back.', {
  confirm: true,
  dryRun: ({ amount }) => ({ summary: `Refund ${amount}` }),
  execute: ({ amount }) => ({ refunded: amount }),
});
