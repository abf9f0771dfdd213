import { type Reply, refusal, startSample } from './sample-server.js';

const ORDERS = [
  { order_id: '10000001', customer_id: 'ada', state: 'shipped', goods_cents: 1900 },
  { order_id: '10000002', customer_id: 'ada', state: 'picking', goods_cents: 2500 },
  { order_id: '10000003', customer_id: 'ada', state: 'delivered', goods_cents: 4900 },
];

/** A shop's back office: orders, refunds and support tickets. It forgets them when it stops. */
export function startSampleOffice(port = 0) {
  const orders = ORDERS.map((order) => ({ ...order, shipping_cents: 495 }));
  const refunds: { refund_id: string; order_id: string; amount_cents: number; state: string }[] =
    [];
  let tickets = 0;

  const isRefunded = (id: string) =>
    refunds.some((it) => it.order_id === id && it.state === 'issued');

  function getOrder(body: string): Reply {
    const { order_id, customer_id } = JSON.parse(body);
    const order = orders.find((it) => it.order_id === order_id && it.customer_id === customer_id);

    if (!order) return refusal(404, 'ORDER_NOT_FOUND', `This customer has no order ${order_id}.`);
    return [200, isRefunded(order_id) ? { ...order, state: 'refunded' } : order];
  }

  function issueRefund(body: string): Reply {
    const { order_id, amount_cents } = JSON.parse(body);
    if (isRefunded(order_id)) return refusal(409, 'ALREADY_REFUNDED', 'It is refunded already.');

    const refund = {
      refund_id: `r-${refunds.length + 1}`,
      order_id,
      amount_cents,
      state: 'issued',
    };
    refunds.push(refund);
    return [201, refund];
  }

  function cancelRefund(body: string): Reply {
    const { refund_id } = JSON.parse(body);
    const refund = refunds.find((it) => it.refund_id === refund_id);
    if (!refund) return refusal(404, 'REFUND_NOT_FOUND', `There is no refund ${refund_id}.`);

    refund.state = 'cancelled';
    return [200, refund];
  }

  return startSample(
    {
      'POST /orders/get': getOrder,
      'POST /refunds': issueRefund,
      'POST /refunds/cancel': cancelRefund,
      'GET /refunds': () => [200, refunds],
      'POST /tickets': () => [201, { ticket_id: `t-${++tickets}` }],
    },
    port,
  );
}
