name: refund_cancel
version: 1.0.0
description: Takes back a refund that has just been issued, by its id.
not_for:
  - Cancelling an order.
tags: [shop]
layer: domain
idempotent: true
retry: { max_attempts: 3 }
endpoint: ${SHOP_OFFICE_URL:-http://127.0.0.1:4283}/refunds/cancel

input_schema:
  type: object
  required: [refund_id]
  properties:
    refund_id: { type: string }

output_schema:
  type: object
  properties:
    state: { const: cancelled }

errors: [REFUND_NOT_FOUND]

examples:
  - { input: { refund_id: r-1 }, dry_run: true }
