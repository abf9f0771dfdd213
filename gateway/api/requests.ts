// What each route takes. Anything unknown is refused: a misspelt dry_run must not run for real.
import { Type } from '@sinclair/typebox';
import { Closed, Label } from '../../contracts/fields.js';
import { Invocation } from '../../contracts/messages/agent.js';
import { FindRequest } from '../../contracts/messages/find.js';

/** Proxies commonly end a request that has been silent for a minute. */
const LONGEST_WAIT_MS = 50_000;

const { session_id, task_id, version, dry_run, async, timeout_ms, approval_id, decision_id } =
  Invocation.properties;

const { trace_id, cancel_key, via } = Invocation.properties;

const tag = Type.Optional(Type.Array(Label, { maxItems: 64 }));

export const CallQuery = Closed({
  session_id,
  task_id,
  version,
  dry_run,
  async,
  timeout_ms,
  approval_id,
  decision_id,
  trace_id,
  cancel_key,
  via,
});

export const ListQuery = Closed({ tag, cursor: Type.Optional(Label) });
export const DescribeQuery = Closed({ version });
export const DocumentQuery = Closed({ tag });

const { query, top_k, tags } = FindRequest.properties;

export const FindBody = Closed({ query, top_k, tags, session_id, trace_id });

export const WaitQuery = Closed({
  wait_ms: Type.Optional(Type.Integer({ minimum: 0, maximum: LONGEST_WAIT_MS })),
});
