// For the examples. The recordings hold real runs against the sample servers, and need no fakes.
type Input = Record<string, unknown>;

export const calls = {
  order_details_get: ({ order_id }: Input) => ({
    state: order_id === '10000003' ? 'delivered' : 'shipped',
    goods_cents: 4900,
    shipping_cents: 495,
  }),
  return_reason_check: ({ reason }: Input) => (reason === 'Too small.' ? 'unwanted' : 'unclear'),
  support_ticket_open: () => ({ ticket_id: 't-1' }),
  refund_issue: () => ({ refund_id: 'r-1' }),
  return_label_create: () => ({ label_url: 'https://carrier.example/labels/1.pdf' }),
};
