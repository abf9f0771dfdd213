name: return_reason_check
version: 1.0.0
description: Sorts a customer's reason for sending goods back, by a few English keywords.
not_for:
  - Carrying out the return. Use process_return.
tags: [shop]
layer: domain

input_schema:
  type: object
  required: [reason]
  properties:
    reason: { type: string, maxLength: 2000 }

output_schema:
  enum: [sensitive, faulty, unwanted, unclear]

# A real shop would put a model here. Its callers would stay as they are.
workflow:
  - id: text
    value: "{{input.reason.lowerAscii()}}"
  - id: kind
    value: >-
      {{ task.text.matches('injur|burn|lawyer|fraud|a person|a human') ? 'sensitive'
       : task.text.matches('broken|damaged|defect|faulty|wrong item') ? 'faulty'
       : task.text.matches('too (small|big|large)|not fit|changed my mind') ? 'unwanted'
       : 'unclear' }}

examples:
  - { input: { reason: It arrived BROKEN. }, output: faulty }
  - { input: { reason: The broken lid burnt my hand. }, output: sensitive }
  - { input: { reason: They are too small. }, output: unwanted }
  - { input: { reason: Not good. }, output: unclear }
