name: generate_weekly_report
version: 1.0.0
title: Write a weekly report
description: >-
  Writes a team's weekly report in Markdown from a local git repository, for engineering or for
  operations.
use_when:
  - Someone wants a finished status report to pass on.
not_for:
  - Questions about single commits or files. Use git_commit_log.
  - Figures to calculate with. Use git_merge_stats.
utterances:
  - Write our weekly report
  - 生成本周的周报
guidance: Turn "this week" into dates yourself. Pass the Markdown on as it is.
tags: [git, report]
layer: composite
timeout_ms: 20000

input_schema:
  type: object
  additionalProperties: false
  required: [since]
  properties:
    since: { type: string, format: date, description: "The week's first day, in UTC." }
    until: { type: string, format: date, description: Its last day. Leave it out for today. }
    template_id:
      enum: [engineering, operations]
      default: engineering
      description: Who did what, or how much changed on each day.
    repository:
      type: string
      description: The repository's folder. Leave it out for the current project.
    limit:
      type: integer
      minimum: 1
      maximum: 100
      default: 10
      description: The most commits to list.

output_schema:
  type: object
  required: [markdown]
  properties:
    markdown: { type: string }

workflow:
  steps:
    - parallel:
        - id: log
          skill: git_commit_log
          input:
            <<: &week
              repository: "{{input.repository}}"
              since: "{{input.since}}"
              until: "{{input.until}}"
            limit: "{{input.limit}}"
        - id: stats
          skill: git_merge_stats
          input: *week

    - id: period
      value: "{{input.since}} to {{has(input.until) ? input.until : 'today'}}"

    - id: sections
      when: task.stats.commits == 0
      value: []
      else:
        - id: sections
          when: input.template_id == 'engineering'
          value:
            - heading: Authors
              table:
                columns: [Author, Commits, Merges]
                rows: "{{task.stats.authors.map(a, [a.name, a.commits, a.merges])}}"
            - heading: "{{task.log.has_more ? 'Latest commits' : 'Commits'}}"
              list:
                items: "{{task.log.commits.map(c, c.hash.substring(0, 7) + ' ' + c.subject)}}"
          else:
            - id: sections
              value:
                - heading: Changes by day
                  table:
                    columns: [Day, Commits, Merges, Reverts]
                    rows: "{{task.stats.days.map(d, [d.day, d.commits, d.merges, d.reverts])}}"
                - heading: Last change
                  paragraphs:
                    - "{{task.log.commits[0].date}}, by {{task.log.commits[0].author}}: {{task.log.commits[0].subject}}"

    - id: report
      skill: format_markdown
      input:
        title: "Weekly {{input.template_id}} report, {{task.period}}"
        paragraphs:
          - "Commits: {{task.stats.commits}}. Merges: {{task.stats.merges}}. Reverts: {{task.stats.reverts}}."
        sections: "{{task.sections}}"

examples:
  - name: a week without commits
    input: { since: "2025-03-03", template_id: operations }
    output: { markdown: "# Weekly operations report, 2025-03-03 to today\n" }
  - input: { since: "2025-03-03", template_id: sales }
    error: INPUT_INVALID_FORMAT
