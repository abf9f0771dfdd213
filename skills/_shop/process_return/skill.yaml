name: process_return
version: 1.0.0
title: Process a return
description: >-
  Takes back a delivered order: checks the reason, refunds the customer and gets a shipping label.
  It may instead ask a question, or hand the case to a person.
use_when:
  - A customer wants to send an order back.
not_for:
  - An order that is still on its way. Use order_status_query.
utterances:
  - It arrived broken and I want my money back
  - 我要退货
guidance: >-
  Give the reason in the customer's words. If the outcome is question, ask it, and call again with
  the answer as the reason and with clarified set.
tags: [shop]
layer: composite
timeout_ms: 30000

input_schema:
  type: object
  additionalProperties: false
  required: [order_id, reason]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }
    reason: { type: string, maxLength: 2000 }
    clarified: { type: boolean, default: false, description: The customer has been asked once. }

output_schema:
  type: object
  required: [outcome]
  properties:
    outcome: { enum: [question, handed_over, refunded] }
    question: { type: string }
    ticket_id: { type: string }
    amount_cents: { type: integer }
    label_url: { type: string }

errors: [ORDER_NOT_FOUND, NOT_RETURNABLE, ALREADY_REFUNDED]

workflow:
  - id: order
    skill: order_details_get
    input: &order { order_id: "{{input.order_id}}" }

  - when: task.order.state != 'delivered'
    fail:
      code: NOT_RETURNABLE
      message: "Order {{input.order_id}} is {{task.order.state}}."
      suggestion: Tell the user that only a delivered order can be returned, and only once.

  - id: reason
    skill: return_reason_check
    input: { reason: "{{input.reason}}" }

  - when: task.reason in ['faulty', 'unwanted']
    steps:
      # The shop pays for the shipping if the fault is its own.
      - id: amount
        value: "{{task.order.goods_cents + (task.reason == 'faulty' ? task.order.shipping_cents : 0)}}"

      # Nothing has had an effect yet, so the call can be repeated once this is approved.
      - id: refund
        skill: refund_issue
        input: { <<: *order, amount_cents: "{{task.amount}}" }
        undo: { skill: refund_cancel, input: { refund_id: "{{task.refund.refund_id}}" } }

      - id: label
        skill: return_label_create
        input: *order

      - id: refunded
        value:
          outcome: refunded
          amount_cents: "{{task.amount}}"
          label_url: "{{task.label.label_url}}"

    else:
      - when: task.reason == 'unclear' && !input.clarified
        id: question
        value:
          outcome: question
          question: Is it damaged or the wrong item, does it not fit, or have you changed your mind?

        else:
          - id: ticket
            skill: support_ticket_open
            input: { <<: *order, text: "{{input.reason}}" }

          - id: handed_over
            value: { outcome: handed_over, ticket_id: "{{task.ticket.ticket_id}}" }

examples:
  - input: { order_id: "10000003", reason: Too small. }
    context: &ada { user: { id: ada } }
    output: { outcome: refunded, amount_cents: 4900 }
  - input: { order_id: "10000003", reason: Not good. }
    context: *ada
    output: { outcome: question }
  - input: { order_id: "10000003", reason: Just not good., clarified: true }
    context: *ada
    output: { outcome: handed_over, ticket_id: t-1 }
  - input: { order_id: "10000001", reason: Too small. }
    context: *ada
    error: NOT_RETURNABLE
