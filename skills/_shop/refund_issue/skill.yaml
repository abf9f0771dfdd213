name: refund_issue
version: 1.0.0
description: Pays money for an order back to the customer, once a person has approved it.
not_for:
  - A whole return, with its checks and its label. Use process_return.
tags: [shop]
layer: domain
category: operation

input_schema:
  type: object
  required: [order_id, amount_cents]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }
    amount_cents: { type: integer, minimum: 1 }

output_schema:
  type: object
  required: [refund_id]
  properties:
    refund_id: { type: string }

errors: [ALREADY_REFUNDED]

config:
  url: ${SHOP_OFFICE_URL:-http://127.0.0.1:4283}/refunds

examples:
  - input: { order_id: "10000003", amount_cents: 5395 }
    dry_run: true
    output: { summary: Would refund 53.95 EUR for order 10000003. }
