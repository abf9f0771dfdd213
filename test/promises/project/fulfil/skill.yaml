name: fulfil
version: 1.0.0
description: Reserves an item, and refunds it if asked to.
async: true
input_schema:
  type: object
  required: [tag]
  properties:
    tag: { type: string }
    refund: { type: boolean, default: false }
workflow:
  steps:
    - id: reserve
      skill: reserve
      input: { tag: "{{input.tag}}" }
    - id: refund
      when: input.refund
      skill: refund
      input: { tag: "{{task.reserve.tag}}" }
  output: { reserved: "{{task.reserve.tag}}" }
