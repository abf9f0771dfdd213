import type { Failure } from '../../contracts/answer.js';
import { randomHex } from '../../contracts/ids.js';
import type { RunRequest } from '../../contracts/runner-messages.js';
import { type Call, timeLeft } from '../pipeline/call.js';
import type { Skill } from '../registry/skill.js';

export function requestFor(call: Call, { manifest }: Skill): RunRequest {
  return {
    id: randomHex(),
    op: call.op,
    call_id: call.callId,
    trace_id: call.traceId,
    skill: manifest.name,
    version: manifest.version,
    input: call.input,
    timeout_ms: timeLeft(call),
    attempt: call.runners.length + 1,
    idempotency_key: call.request.idempotency_key,
    context: manifest.context && call.visit && { task: call.visit.task },
    depth: call.depth || undefined,
    progress: call.job && true,
  };
}

/** For a call that the router carries out itself, and that no runner can be asked about later. */
export async function passGates(call: Call, skill: Skill): Promise<Failure | undefined> {
  const nobody = { owner: skill.manifest.owner, runner_id: 'of a workflow' };

  for (const gate of call.gates) {
    const refusal = await gate(requestFor(call, skill), nobody, skill);
    if (refusal) return refusal;
  }
  return undefined;
}
