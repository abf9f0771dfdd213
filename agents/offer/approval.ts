import type { Answer, Outcome } from '../../contracts/answer.js';
import { cancelled } from '../../contracts/errors.js';
import type { Approval, Decision } from '../../contracts/messages/approval.js';
import { type JsonObject, sha256 } from '../../util/json.js';
import type { Invoke, InvokeOptions } from '../invoker.js';
import type { WaitOptions } from '../waiting.js';

/**
 * A skill that needs a second approval runs again from its start, so without a limit it could ask
 * for ever.
 */
const MOST_APPROVALS = 8;

type Pending = Pick<Approval, 'approval_id' | 'summary' | 'expires_at'>;

/** A call that a model wants to make. */
export interface IntendedCall {
  skill: string;
  input: JsonObject;
}

export interface ApprovalOptions {
  /** Told of each call that needs a person. It decides nothing: only an approver can. */
  onApproval?(request: IntendedCall & Pending): void | Promise<void>;
  /** How long such a call waits for the decision. Default: 0. */
  approvalWaitMs?: number;
}

export type CallOptions = InvokeOptions & Pick<WaitOptions, 'signal'>;

export interface CallingMesh {
  invoke: Invoke;
  decision(approvalId: string, options: WaitOptions): Promise<Outcome<Decision>>;
}

function pendingIn(answer: Answer): Pending | undefined {
  if (answer.ok || answer.error.code !== 'CONFIRMATION_REQUIRED') return undefined;

  const { approval_id, summary, expires_at } = (answer.error.details ?? {}) as Pending;
  return approval_id ? { approval_id, summary, expires_at } : undefined;
}

const isReplay = ({ warnings = [] }: Answer) =>
  warnings.some(({ code }) => code === 'IDEMPOTENT_REPLAY');

/** Makes a call and, if it needs approval and a person decides in time, repeats it. */
export async function invokeWithApproval(
  mesh: CallingMesh,
  intended: IntendedCall,
  { signal, ...options }: CallOptions,
  { onApproval, approvalWaitMs = 0 }: ApprovalOptions,
): Promise<Answer> {
  let { idempotency_key } = options;
  const send = async (approval_id = options.approval_id): Promise<Answer> =>
    signal?.aborted
      ? cancelled()
      : mesh.invoke(intended.skill, intended.input, { ...options, idempotency_key, approval_id });

  let answer = await send();

  for (let asked = 0; asked < MOST_APPROVALS; asked++) {
    const pending = pendingIn(answer);
    if (!pending) break;

    const { approval_id } = pending;
    if (!isReplay(answer)) await onApproval?.({ ...intended, ...pending });

    const waiting = { timeout_ms: approvalWaitMs, signal, on_behalf_of: options.on_behalf_of };
    const decision = await mesh.decision(approval_id, waiting);
    if (signal?.aborted) return cancelled();
    if (!decision.ok || decision.data.state === 'pending') break;

    answer = await send(approval_id);

    // If a nested call asked for the approval, the outer skill has already run, and its key replays
    // that request for ever. Send the call again under a new key.
    if (pendingIn(answer) && isReplay(answer)) {
      idempotency_key = sha256(`${idempotency_key} ${approval_id}`);
      answer = await send(approval_id);
    }
  }
  return answer;
}
