import { setTimeout as delay } from 'node:timers/promises';
import { SkillError, startRunner } from 'skillmesh';
import { startMesh } from '../support/mesh.js';
import { skill } from '../support/skills.js';
import { openWire } from '../support/wire.js';
import { startConsoleCli } from './support.js';

export const MARKUP = '<img src="icon.svg" id="planted"><b>bold</b>';

export const order_id = '12345678';

const ORDER = {
  type: 'object',
  required: ['order_id'],
  properties: { order_id: { type: 'string', pattern: '^\\d{8}$', description: 'On the receipt.' } },
};

const quote = (version: string, price: number) =>
  skill('quote', { version, read_only: true, execute: () => ({ price, currency: 'EUR' }) });

const SKILLS = [
  skill('get_order', {
    description: 'Shows the items and total of an order.',
    read_only: true,
    input_schema: ORDER,
    examples: [
      { name: 'An order', input: { order_id } },
      { name: 'A short id', input: { order_id: '1' }, error: 'INPUT_INVALID_FORMAT' },
    ],
    // It takes long enough to show in a waterfall.
    execute: ({ order_id }) => delay(20, { order_id, total: 42 }),
  }),
  skill('track_parcel', {
    description: 'Asks the carrier where a parcel is.',
    breaker: false,
    execute() {
      throw new SkillError('EXECUTION_ERROR', 'The tracking number is lost.');
    },
  }),
  skill('order_status', {
    execute: undefined,
    workflow: {
      steps: [
        { id: 'order', skill: 'get_order', input: { order_id } },
        { id: 'parcel', skill: 'track_parcel', input: {} },
      ],
    },
  }),
  skill('refund', { confirm: true }),
  skill('greet', {
    input_schema: { type: 'object', properties: { name: { type: 'string' } } },
    bind: { name: '{{user.name}}' },
    examples: [{ input: {}, context: { user: { name: 'Ada' } } }],
  }),
  skill('markup', { description: MARKUP, capture: true, examples: [{ input: { text: MARKUP } }] }),
  quote('1.0.0', 10),
];

/** A mesh with something for every view, and its console. */
export async function startShop() {
  const mesh = await startMesh({ skills: SKILLS, capacity: 8 });
  const { server, log } = mesh;

  const staged = await startRunner({ server, log, staged: true, skills: [quote('1.1.0', 11)] });
  const wire = await openWire(server);
  const web = await startConsoleCli(['--server', server]);

  return {
    ...mesh,
    web,
    admin: (op: string, body: object) => wire.request(`skill.admin.${op}`, body),

    async close() {
      await web.stop();
      for (const part of [wire, staged, mesh]) await part.close();
    },
  };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;
