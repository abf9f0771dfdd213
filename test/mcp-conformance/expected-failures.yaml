# The scenarios that fail, and why. SCENARIO:CHECK excuses only that check.
server:
  - reason: Sampling, roots and logging are deprecated, and the gateway does not carry them.
    scenarios:
      - input-required-result-basic-sampling
      - input-required-result-basic-list-roots
      - input-required-result-multiple-input-requests
      - input-required-result-capability-check
      - server-stateless:sep-2575-server-rejects-undeclared-capability
      - server-stateless:sep-2575-missing-capability-http-400
      - tools-call-sampling
      - tools-call-with-logging
      - logging-set-level

  - reason: The gateway asks for approvals and sign-ins, but a skill cannot put a question of its own.
    scenarios:
      - input-required-result-basic-elicitation
      - input-required-result-request-state
      - input-required-result-multi-round
      - input-required-result-missing-input-response
      - input-required-result-non-tool-request
      - input-required-result-result-type
      - input-required-result-tampered-state
      - tasks-mrtr-input:tasks-mrtr-tasks-update-resumes
      - tasks-mrtr-input:tasks-mrtr-partial-fulfillment
      - tasks-mrtr-composition
      - tools-call-elicitation
      - elicitation-sep1034-defaults
      - elicitation-sep1330-enums

  - reason: A skill's crash is a result with isError, which a model can read, so no task ever fails.
    scenarios:
      - tasks-lifecycle:sep-2663-tasks-get-status-failed

  - reason: No tool requires tasks. A client without them gets the job's result or its id.
    scenarios:
      - tasks-required-task-error

  - reason: The gateway keeps nothing between requests, so it serves no subscriptions to single resources.
    scenarios:
      - resources-subscribe
      - resources-unsubscribe

  - reason: The suite waits 1.5 s, and a change may take longer through the registry. So no fixture makes one.
    scenarios:
      - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

client: []
