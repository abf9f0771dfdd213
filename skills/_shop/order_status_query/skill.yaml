name: order_status_query
version: 1.0.0
title: Track an order
description: Says where an order's parcel is now, by asking the warehouse and then the carrier.
use_when:
  - A customer asks where an order is, or whether it has arrived.
not_for:
  - Returns and refunds. Use process_return.
utterances:
  - Where is my parcel?
  - 我的订单到哪了
tags: [shop]
layer: domain
category: perception

timeout_ms: 10000
max_concurrency: 5
retry: { max_attempts: 1 }
fallback: order_snapshot_get

input_schema:
  type: object
  additionalProperties: false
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

errors: [ORDER_NOT_FOUND, NO_TRACKING_NUMBER, WMS_UNAVAILABLE, TRACKING_SERVICE_ERROR]

metrics:
  wms_requests: Requests to the warehouse system.
  wms_failures: Those that got no usable answer.
  carrier_requests: Requests to the carrier.
  carrier_failures: Those that got no usable answer.

config:
  wms_url: ${SHOP_WMS_URL:-http://127.0.0.1:4281}
  carrier_url: ${SHOP_CARRIER_URL:-http://127.0.0.1:4282}

examples:
  - input: { order_id: "10000001" }
    output: { status: in_transit, location: Leipzig depot }
  - { input: { order_id: "99999999" }, error: ORDER_NOT_FOUND }
  - { input: { order_id: "10000002" }, error: NO_TRACKING_NUMBER }
  - { input: { order_id: "50000000" }, error: WMS_UNAVAILABLE }
  - { input: { order_id: "10000004" }, error: TRACKING_SERVICE_ERROR }
  - { input: { order_id: "1234567" }, error: INPUT_INVALID_FORMAT }
