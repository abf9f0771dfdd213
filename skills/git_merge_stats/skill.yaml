name: git_merge_stats
version: 1.0.0
title: Count merges and reverts
description: >-
  Counts the commits, merges and reverts of a local git repository in a period: in all, for each
  author and for each day.
use_when:
  - You need totals, such as how often branches were merged.
not_for:
  - The commits themselves, with their messages. Use git_commit_log.
  - Pull requests. One that was squashed or rebased leaves no merge.
utterances:
  - How many merges did we have in March?
  - 统计一下合并次数
tags: [git, code]
layer: foundation
category: perception

input_schema:
  type: object
  additionalProperties: false
  properties:
    repository:
      type: string
      pattern: '^[^\x00-\x1f]*$'
      maxLength: 4096
      default: .
      description: The repository's folder. Leave it out for the current project.
    since: { type: string, format: date, description: "The first day to count, in UTC." }
    until: { type: string, format: date, description: The last day to count. }

output_schema:
  type: object
  required: [commits, merges, reverts, authors, days]
  properties:
    <<: &counts
      commits: { type: integer, description: Merges and reverts included. }
      merges: { type: integer }
      reverts: { type: integer }
    authors:
      type: array
      description: The busiest first.
      items:
        type: object
        properties: { name: { type: string }, <<: *counts }
    days:
      type: array
      description: Those with commits, in order.
      items:
        type: object
        properties: { day: { type: string }, <<: *counts }

errors:
  - REPOSITORY_NOT_FOUND
  - REPOSITORY_NOT_ALLOWED
  - GIT_FAILED

config:
  roots: ${SKILLMESH_GIT_ROOTS:-.}

examples:
  - input: { since: "1990-01-01", until: "1990-01-07" }
    output: { commits: 0, merges: 0, authors: [] }
