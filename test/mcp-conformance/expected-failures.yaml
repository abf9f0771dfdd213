# The scenarios that fail, and why. SCENARIO:CHECK excuses only that check.
server:
  - reason: The gateway asks for approvals and sign-ins, but a skill cannot put a question of its own.
    scenarios:
      - input-required-result-basic-elicitation
      - input-required-result-request-state
      - input-required-result-multi-round
      - input-required-result-missing-input-response
      - input-required-result-non-tool-request
      - input-required-result-result-type
      - input-required-result-tampered-state
      - input-required-result-validate-input
      - tasks-mrtr-input:tasks-mrtr-tasks-update-resumes
      - tasks-mrtr-input:tasks-mrtr-partial-fulfillment
      - tasks-mrtr-composition
      - tools-call-elicitation
      - elicitation-sep1034-defaults
      - elicitation-sep1330-enums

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

  - reason: Only a job reports progress.
    scenarios:
      - tools-call-with-progress

  - reason: The gateway keeps nothing between requests, so it has no subscriptions to single resources and resumes no stream.
    scenarios:
      - resources-subscribe
      - resources-unsubscribe
      - server-sse-polling

  - reason: The suite waits 1.5 s for a list to change, and a change may take longer. So no fixture makes one.
    scenarios:
      - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
      - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

  - reason: A tool's schema is cut down to the keywords that every model's API accepts. The router checks the whole one.
    scenarios:
      - json-schema-2020-12
      - http-custom-header-server-validation

  - reason: A skill's crash is a result that a model can read, so no task fails. No tool requires tasks.
    scenarios:
      - tasks-lifecycle:sep-2663-tasks-get-status-failed
      - tasks-required-task-error

client:
  - reason: A hosted tool cannot put a question to the user.
    scenarios:
      - sep-2322-client-request-state:sep-2322-client-request-state-echoed
      - sep-2322-client-request-state:sep-2322-client-jsonrpc-id-different
      - sep-2322-client-request-state:sep-2322-client-no-state-omitted
      - elicitation-sep1034-client-defaults

  - reason: The runner signs in by the code flow and sends bearer tokens. These are optional extensions.
    scenarios:
      - auth/client-credentials-jwt
      - auth/client-credentials-basic
      - auth/enterprise-managed-authorization
      - auth/dpop
      - auth/dpop-nonce
      - auth/wif-jwt-bearer
