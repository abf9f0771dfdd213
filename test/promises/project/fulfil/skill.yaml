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
    # It has no key to replay, so only the stored steps keep it from running again.
    - id: weather
      skill: forecast
      input: {}
    - id: reserve
      skill: reserve
      input: { tag: "{{input.tag}}" }
    - id: refund
      when: input.refund
      skill: refund
      input: { tag: "{{task.reserve.tag}}" }
  output: { reserved: "{{task.reserve.tag}}" }
