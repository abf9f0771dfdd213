name: support_ticket_open
version: 1.0.0
description: Hands a customer's case to a person in support, and gives the ticket's id.
not_for:
  - Ordinary returns. Use process_return.
tags: [shop]
layer: domain
endpoint: ${SHOP_OFFICE_URL:-http://127.0.0.1:4283}/tickets

input_schema:
  type: object
  required: [order_id, text]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }
    text: { type: string, maxLength: 2000, description: What the customer said. }

output_schema:
  type: object
  required: [ticket_id]
  properties:
    ticket_id: { type: string }

examples:
  - { input: { order_id: "10000003", text: Please call me. }, dry_run: true }
