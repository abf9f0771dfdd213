name: text_summarize
version: 1.0.0
title: Summarize a text
description: Has a language model write a short summary of a text that you already have.
use_when:
  - A document, thread or log is too long to read or to pass on.
not_for:
  - Fetching the text. Read a page with web_pages_extract first.
  - Exact quotes, counts or sums.
utterances:
  - Give me the gist of this
  - tl;dr of these notes, in three sentences
  - 总结一下这段文字
guidance: >-
  Good at the main points of prose. It can leave out or misstate a detail, so check names and
  figures against the text. Pass the text itself, never a URL or a file name.
tags: [text]
layer: foundation
category: reasoning
timeout_ms: 120000

input_schema:
  type: object
  additionalProperties: false
  required: [text]
  properties:
    text:
      type: string
      pattern: '\S'
      maxLength: 200000
      description: The whole text.
    max_words:
      type: integer
      minimum: 10
      maximum: 1000
      default: 100
      description: The length that the model is asked to keep to.
    focus:
      type: string
      maxLength: 500
      description: What matters most to the reader, such as decisions and deadlines.

output_schema:
  type: object
  required: [summary, truncated]
  properties:
    summary: { type: string }
    truncated: { type: boolean, description: Whether the model ran out of tokens before the end. }

config:
  url: ${SKILLMESH_MODEL_URL:-}
  name: ${SKILLMESH_MODEL:-}
  apiKey: ${SKILLMESH_MODEL_API_KEY:-}

examples:
  - input: { text: The launch moves to May because the audit is late., max_words: 20 }
    dry_run: true
    output: { summary: Would summarize 50 characters in up to 20 words. }
