import { type SkillContext, SkillError } from 'skillmesh';
import { type Carrier, carrierAt } from './carrier.js';
import { type Warehouse, warehouseAt } from './warehouse.js';

/** For each upstream, so that even two slow ones leave time for the snapshot. */
const PATIENCE_MS = 4000;

const FAILURES = {
  wms: ['WMS_UNAVAILABLE', 'The warehouse system gave no usable answer.'],
  carrier: ['TRACKING_SERVICE_ERROR', "The carrier's tracking gave no usable answer."],
} as const;

export interface Deps {
  warehouse: Warehouse;
  carrier: Carrier;
}

export const setup = (config: { wms_url: string; carrier_url: string }): Deps => ({
  warehouse: warehouseAt(new URL(config.wms_url)),
  carrier: carrierAt(new URL(config.carrier_url)),
});

export default async function execute({ order_id }: { order_id: string }, ctx: SkillContext<Deps>) {
  const order = await ask('wms', (signal) => ctx.deps.warehouse(order_id, signal), ctx);

  if (!order) {
    throw new SkillError('ORDER_NOT_FOUND', `There is no order ${order_id}.`, {
      suggestion: 'Ask the user to check the number.',
    });
  }

  const { state, tracking_number } = order;
  if (!tracking_number) {
    throw new SkillError('NO_TRACKING_NUMBER', `Order ${order_id} has not been shipped yet.`, {
      suggestion: 'Tell the user that it can be tracked once it has left the warehouse.',
      details: { state },
    });
  }

  const parcel = await ask('carrier', (signal) => ctx.deps.carrier(tracking_number, signal), ctx);
  return { order_id, tracking_number, ...parcel, as_of: new Date().toISOString() };
}

/** However an upstream fails, the model gets one code for it, and the log gets the cause. */
async function ask<Answer>(
  upstream: keyof typeof FAILURES,
  request: (signal: AbortSignal) => Promise<Answer>,
  ctx: SkillContext<Deps>,
): Promise<Answer> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  ctx.metrics.increment(`${upstream}_requests`);

  try {
    return await request(AbortSignal.any([ctx.signal, patience]));
  } catch (cause) {
    ctx.signal.throwIfAborted();
    ctx.metrics.increment(`${upstream}_failures`);

    const [code, message] = FAILURES[upstream];
    throw new SkillError(code, message, {
      // This is also what brings in the manifest's fallback.
      retryable: true,
      suggestion: 'Tell the user to ask again in a few minutes.',
      details: { timed_out: patience.aborted },
      cause,
    });
  }
}
