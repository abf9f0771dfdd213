import { isImported } from '../../contracts/manifest/imported.js';
import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import type { Balancer } from '../dispatch/balancer.js';
import type { Runner } from '../fleet/fleet.js';
import type { Call } from '../pipeline/call.js';
import { matchesOf } from '../policies/matches.js';
import type { Skill } from '../registry/skill.js';
import type { Sent } from './key-record.js';

/**
 * A call's first request, chosen ahead so that the write which takes the key can put it on record
 * too. If the router dies before sending it, only that runner can say that it never came. With the
 * runner gone too, it counts as a request that may have been sent.
 */
export interface PlannedRequest {
  readonly sent: Sent;
  readonly runner: Runner;
  /** Gives back the runner's seat, which is held during that write so that other calls count it. */
  release(): void;
}

/** Undefined for a call whose request needs no record, or that has more to do before it is sent. */
export function planRequest(
  call: Call,
  skill: Skill,
  balancer: Pick<Balancer, 'reserve' | 'release'>,
): PlannedRequest | undefined {
  const { name, version, idempotent, workflow, confirm, max_concurrency } = skill.manifest;
  if (idempotent || workflow || confirm || max_concurrency || isImported(skill.manifest))
    return undefined;
  if (matchesOf(call).some(({ policy }) => policy.deny || policy.confirm || policy.before))
    return undefined;
  if (call.step !== undefined || call.request.task_id !== undefined) return undefined;

  const runner = balancer.reserve(call, skill);
  if (!runner) return undefined;

  const release = () => balancer.release(runner, call, skill);
  const { owner, runner_id, features } = runner.record;

  // Only a runner that answers `status` can say that a request never came.
  if (!features.includes('status')) {
    release();
    return undefined;
  }

  const sent = { id: randomHex(), owner, runner_id, skill: name, version, at: steadyNow() };
  return { sent, runner, release };
}

/** Whether the record of one request describes the other too, apart from its id and time. */
export const isAsPlanned = (planned: Sent, sent: Sent): boolean =>
  sent.runner_id === planned.runner_id &&
  sent.owner === planned.owner &&
  sent.skill === planned.skill &&
  sent.version === planned.version &&
  sent.op === undefined &&
  sent.visit === undefined &&
  sent.secrets === undefined;
