name: json_parse
version: 1.0.0
title: Parse JSON
description: >-
  Parses JSON text and returns its value, or says at which line and column the text is broken.
  Integers too large for a 64-bit float come back as strings, with every digit.
use_when:
  - You have JSON as text, such as the body from http_get, and need its value.
  - You want to know whether, or where, a JSON document is invalid.
not_for:
  - Repairing broken JSON, or reading JSON Lines, YAML or JSON with comments.
  - Checking a value against a schema.
utterances:
  - Is this valid JSON?
  - 解析这段 JSON
tags: [json, text]
layer: foundation
category: reasoning

input_schema:
  type: object
  additionalProperties: false
  required: [text]
  properties:
    text:
      type: string
      maxLength: 4000000
      description: The JSON text.

output_schema:
  type: object
  required: [value, type]
  properties:
    value: { description: The parsed value. }
    type: { type: string, enum: [object, array, string, number, boolean, "null"] }

errors:
  - JSON_INVALID

examples:
  - input: { text: '{"name": "Ada", "tags": ["math"]}' }
    output: { type: object, value: { name: Ada, tags: [math] } }
  - input: { text: '{"id": 12345678901234567890}' }
    output: { value: { id: "12345678901234567890" } }
  - input: { text: '{"name": "Ada",}' }
    error: JSON_INVALID
