name: http_get
version: 1.0.0
title: Fetch a URL
description: >-
  Fetches one public http or https URL with GET and returns the response body as text, such as JSON,
  XML, CSV or raw HTML.
use_when:
  - You need the exact response of a public API or a text file.
not_for:
  - Reading a web page. web_pages_extract returns its text without the markup.
  - Images, PDFs and other binary files.
  - Requests that need a login or that change something.
utterances:
  - Download this CSV file
  - What does this API endpoint return?
  - 请求这个接口并返回响应
tags: [web, http]
layer: foundation
category: perception
timeout_ms: 20000

input_schema:
  type: object
  additionalProperties: false
  required: [url]
  properties:
    url:
      type: string
      maxLength: 8192
      description: The whole URL, starting with http:// or https://.
    accept:
      type: string
      pattern: "^[ -~]+$"
      maxLength: 256
      default: "*/*"
      description: The Accept header, such as application/json.
    max_chars:
      type: integer
      minimum: 1
      maximum: 1000000
      default: 100000
      description: A longer body is cut to this many characters.

output_schema:
  type: object
  required: [url, status, content_type, body, truncated]
  properties:
    url: { type: string, description: The URL that answered after any redirects. }
    status: { type: integer }
    content_type: { type: string }
    body: { type: string }
    truncated: { type: boolean, description: Whether the body was cut to max_chars. }

errors:
  - URL_INVALID
  - ADDRESS_NOT_ALLOWED
  - TOO_MANY_REDIRECTS
  - RESPONSE_TOO_LARGE
  - CONTENT_UNSUPPORTED
  - UPSTREAM_STATUS
  - UPSTREAM_TIMEOUT
  - UPSTREAM_UNREACHABLE

config:
  allow: ${SKILLMESH_FETCH_ALLOW:-}
  max_bytes: ${SKILLMESH_FETCH_MAX_BYTES:-5242880}
  request_timeout_ms: ${SKILLMESH_FETCH_TIMEOUT_MS:-15000}

metrics:
  http_get_bytes_total: Bytes of response bodies read, after decompression.

examples:
  - input: { url: "https://api.example/status", accept: application/json }
    dry_run: true
    output: { url: "https://api.example/status" }
  - input: { url: api.example/status }
    error: URL_INVALID
