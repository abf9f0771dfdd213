name: order_details_get
version: 1.0.0
description: Gives the state and the price of one of the signed-in customer's orders.
not_for:
  - Where a parcel is. Use order_status_query.
tags: [shop]
layer: domain
category: perception
endpoint: ${SHOP_OFFICE_URL:-http://127.0.0.1:4283}/orders/get

input_schema:
  type: object
  required: [order_id, customer_id]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }
    customer_id: { type: string }

# No model can ask for another customer's order.
bind: { customer_id: "{{user.id}}" }

output_schema:
  type: object
  required: [state, goods_cents, shipping_cents]
  properties:
    state: { enum: [picking, shipped, delivered, refunded] }
    goods_cents: { type: integer }
    shipping_cents: { type: integer }

errors: [ORDER_NOT_FOUND]

examples:
  - { input: { order_id: "10000003" }, context: { user: { id: ada } }, dry_run: true }
  - { input: { order_id: "10000003", customer_id: ada }, error: CONTEXT_MISSING }
