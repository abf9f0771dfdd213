name: echo
version: 1.0.0
title: Echo
description: Returns the input object as it is, to show that calls reach a runner and come back.
use_when:
  - You want to check that the mesh works, or to time a round trip.
not_for:
  - Storing a value. Nothing is kept after the call.
tags: [diagnostics]
layer: foundation
read_only: true
idempotent: true

input_schema:
  type: object
  description: Any JSON object.

output_schema:
  type: object
  description: The input.

examples:
  - input: { message: hello, count: 2 }
    output: { message: hello, count: 2 }
