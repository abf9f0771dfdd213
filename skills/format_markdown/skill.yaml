name: format_markdown
version: 1.0.0
title: Format a Markdown document
description: >-
  Renders a title, paragraphs, lists, tables and sections as a GitHub Flavored Markdown document.
  All text is escaped, so it shows as it was given and cannot become markup.
use_when:
  - You need a report or a table made from data, above all from text that others wrote.
not_for:
  - Passing Markdown or HTML through. Links, emphasis and tags in the text come out as plain text.
  - Converting Markdown to HTML or PDF.
utterances:
  - Put these results in a table
  - Write this up as a report with headings
  - 把这些数据整理成表格
tags: [markdown, text]
layer: foundation
category: reasoning

input_schema:
  type: object
  additionalProperties: false
  minProperties: 1
  description: The parts are rendered in the order title, paragraphs, list, table, sections.
  properties:
    title: { type: string }
    paragraphs: &paragraphs
      type: array
      items: { type: string }
    list: &list
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: { type: array, items: { type: string } }
        ordered: { type: boolean, default: false, description: Whether to number the items. }
    table: &table
      type: object
      additionalProperties: false
      required: [columns, rows]
      properties:
        columns: { type: array, minItems: 1, items: { type: string } }
        rows:
          type: array
          description: Each row has one cell for each column. null is an empty cell.
          items: { type: array, items: { type: [string, number, boolean, "null"] } }
    sections:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [heading]
        properties:
          heading: { type: string }
          level:
            type: integer
            minimum: 2
            maximum: 6
            default: 2
            description: 3 or more makes a subsection.
          paragraphs: *paragraphs
          list: *list
          table: *table

output_schema:
  type: object
  required: [markdown]
  properties:
    markdown: { type: string }

examples:
  - input:
      title: Release
      sections:
        - heading: Changes
          table:
            columns: [Commit, Files]
            rows: [["Accept a | b", 3]]
    output:
      markdown: |
        # Release

        ## Changes

        | Commit | Files |
        | --- | --- |
        | Accept a \| b | 3 |
