name: web_pages_extract
version: 1.0.0
title: Read web pages
description: >-
  Fetches up to ten public web pages and returns the title, plain text and links of each. A page
  that fails gets an error of its own, and the others are still returned.
use_when:
  - You have the URLs of articles or documentation and need to read, compare or quote them.
not_for:
  - Searching the web. You must know the URLs.
  - API responses and raw HTML. Use http_get.
  - PDFs, and pages that need a login or build their content with JavaScript.
utterances:
  - What does the article at this link say?
  - Compare these two pricing pages
  - 读取这个网页的内容
guidance: >-
  Good for articles and documentation. Pass all the URLs in one call, and look at each page's ok,
  since the call succeeds even if all of them fail. Never guess a URL.
tags: [web, html]
layer: foundation
category: perception
timeout_ms: 20000

input_schema:
  type: object
  additionalProperties: false
  required: [urls]
  properties:
    urls:
      type: array
      minItems: 1
      maxItems: 10
      items: { type: string, maxLength: 8192 }
      description: Whole URLs, starting with http:// or https://.
    max_chars:
      type: integer
      minimum: 1
      maximum: 200000
      default: 20000
      description: A page's text is cut to this many characters.
    max_links:
      type: integer
      minimum: 0
      maximum: 1000
      default: 50
      description: The most links to return for a page.

output_schema:
  type: object
  required: [pages]
  properties:
    pages:
      type: array
      description: One entry for each URL, in the order given.
      items:
        type: object
        required: [url, ok]
        properties:
          url: { type: string, description: The URL as it was given. }
          ok: { type: boolean }
          final_url: { type: string, description: The URL that answered after any redirects. }
          title: { type: string }
          text: { type: string }
          truncated: { type: boolean, description: Whether the text was cut to max_chars. }
          links:
            type: array
            items:
              type: object
              required: [url, text]
              properties:
                url: { type: string }
                text: { type: string }
          link_count: { type: integer, description: How many links were found in all. }
          error:
            type: object
            description: Why the page could not be read, when ok is false.
            required: [code, message, retryable]
            properties:
              code: { type: string }
              message: { type: string }
              retryable: { type: boolean }
              suggestion: { type: string }
              retry_after_ms: { type: integer }

config:
  allow: ${SKILLMESH_FETCH_ALLOW:-}
  max_bytes: ${SKILLMESH_FETCH_MAX_BYTES:-5242880}
  # Shorter than timeout_ms, so that a page that hangs cannot take the others with it.
  request_timeout_ms: ${SKILLMESH_FETCH_TIMEOUT_MS:-15000}

metrics:
  web_pages_read_total: Pages that were read.
  web_pages_failed_total: Pages that could not be read.

examples:
  - input: { urls: ["https://docs.example/guide", "https://docs.example/faq"] }
    dry_run: true
    output: { summary: Would fetch 2 of 2 pages. }
  - input: { urls: [docs.example/guide] }
    output:
      pages:
        - { url: docs.example/guide, ok: false, error: { code: URL_INVALID } }
