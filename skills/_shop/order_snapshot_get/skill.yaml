name: order_snapshot_get
version: 1.0.0
title: Read the tracking snapshot
description: Reads an order's entry in the last export of tracking data, which may be out of date.
not_for:
  - Answering a customer. Use order_status_query, which turns to this one when it must.
tags: [shop]
layer: domain
category: perception
priority: -100

input_schema:
  type: object
  required: [order_id]
  properties:
    order_id:
      { type: string, pattern: '^\d{8,20}$', description: "The order's number, of 8 to 20 digits." }

output_schema:
  type: object
  required: [order_id, tracking_number, status, location, as_of]
  properties:
    order_id: { type: string }
    tracking_number: { type: string }
    status: { type: string, description: Such as in_transit or delivered. }
    location: { type: string }
    as_of: { type: string, description: "When this was true. If that is long ago, tell the user." }

errors: [NOT_IN_SNAPSHOT]

examples:
  - input: { order_id: "10000001" }
    output: { location: Hamburg warehouse, as_of: "2025-03-03T02:00:00Z" }
  - { input: { order_id: "99999999" }, error: NOT_IN_SNAPSHOT }
