name: return_label_create
version: 1.0.0
description: Has the carrier issue a prepaid shipping label, and gives the address to print it from.
not_for:
  - A whole return, with its refund. Use process_return.
tags: [shop]
layer: domain
endpoint: ${SHOP_CARRIER_URL:-http://127.0.0.1:4282}/labels

input_schema:
  type: object
  required: [order_id]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }

output_schema:
  type: object
  required: [label_url]
  properties:
    label_url: { type: string }

examples:
  - { input: { order_id: "10000003" }, dry_run: true }
