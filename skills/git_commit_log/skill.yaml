name: git_commit_log
version: 1.0.0
title: List git commits
description: >-
  Lists the commits on the current branch of a local git repository, newest first, with hash,
  author, date and message. It can filter by date, author and path.
use_when:
  - You need to know what changed in a project, when, or by whom.
  - You are writing release notes or a progress report.
not_for:
  - Diffs, file contents and uncommitted changes.
  - Remote repositories. The repository must be on the runner's disk.
utterances:
  - What changed in the project last week?
  - Who worked on this file recently?
  - 最近有哪些提交记录
guidance: >-
  Good for history by date, author or path. It cannot search messages or compare branches. Turn
  "last week" into dates yourself, and leave repository out unless the user names a folder.
tags: [git, code]
layer: foundation
category: perception

input_schema:
  type: object
  additionalProperties: false
  properties:
    repository:
      type: string
      pattern: &one_line '^[^\x00-\x1f]*$'
      maxLength: 4096
      default: .
      description: The repository's folder. Leave it out for the current project.
    path:
      type: string
      pattern: *one_line
      maxLength: 4096
      description: Only commits that touch this file or folder, relative to repository. No wildcards.
    author:
      type: string
      pattern: *one_line
      maxLength: 256
      description: Only commits whose author's name or email contains this text, in any case.
    since:
      type: string
      anyOf: &date_or_time
        - { type: string, format: date }
        - { type: string, format: date-time }
      description: The first day (2025-03-01, in UTC) or moment (2025-03-01T09:00:00+01:00) to include.
    until:
      type: string
      anyOf: *date_or_time
      description: The last day or moment to include, written like since.
    limit:
      type: integer
      minimum: 1
      maximum: 1000
      default: 10
      description: The most commits to return.

output_schema:
  type: object
  required: [repository, commits, has_more]
  properties:
    repository: { type: string, description: The top folder of the repository. }
    commits:
      type: array
      items:
        type: object
        required: [hash, author, email, date, subject, body]
        properties:
          hash: { type: string }
          author: { type: string }
          email: { type: string }
          date: { type: string, description: The commit date in ISO 8601. }
          subject: { type: string }
          body: { type: string }
    has_more: { type: boolean, description: Whether older commits match too. }

errors:
  - REPOSITORY_NOT_FOUND
  - REPOSITORY_NOT_ALLOWED
  - GIT_FAILED

config:
  # Folders, separated as in PATH. A relative repository is looked for in the first.
  roots: ${SKILLMESH_GIT_ROOTS:-.}

examples:
  - input: { author: ada, since: "2025-03-01", limit: 5 }
    dry_run: true
  - input: { since: "2025-03-01", until: "2025-02-01" }
    error: INPUT_INVALID_FORMAT
