import type { AuditLog } from '../../bus/audit/log.js';
import { failure, unsafeToRepeat } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { outputCheck } from '../../contracts/output.js';
import type { AuditRef } from '../audit/entry.js';
import { saveContext } from '../context/context.js';
import type { ZoneServices } from '../context/snapshot.js';
import { resumeAccess, TASK_ACCESS } from '../context/task-access.js';
import type { CredentialNeeds } from '../credentials/credential.js';
import { withoutOtherLink } from '../credentials/own-links.js';
import type { Call } from '../pipeline/call.js';
import { type Result, started } from '../pipeline/result.js';
import { withoutSecrets } from '../secrets/hide-secrets.js';
import { withSecrets } from '../secrets/secrets.js';
import type { Access } from '../teams/access.js';
import { UNLIMITED } from '../teams/rights.js';
import type { Sent } from './key-record.js';
import type { Keys } from './keys.js';
import { stillRunning } from './replay.js';

const NEVER_STARTED = { outcome: 'failed', effect: 'none', resolved: 'recovered' } as const;

export interface RecoveryNeeds extends ZoneServices, CredentialNeeds {
  keys: Keys;
  auditLog: AuditLog;
  access: Access;
}

/**
 * Applies the context writes of a result that was recovered from a runner. They have the stamp and
 * the view of the task that the first router had, so they are made once, and conflict as they would have.
 */
export async function applyRecoveredWrites(
  { call, outcome, attempt }: Pick<Result, 'call' | 'outcome' | 'attempt'>,
  { visit: origin }: Sent,
  ran: Manifest,
  needs: ZoneServices,
): Promise<void> {
  if (origin) {
    const inTask = TASK_ACCESS.attach(call, resumeAccess(call, ran, origin, needs));
    return saveContext({ call: inTask, outcome, attempt }, ran, needs);
  }

  // An earlier release kept no origin, and without one a conflict cannot be told.
  if (call.request.task_id && Object.keys(attempt?.context?.task ?? {}).length > 0) {
    const message = 'Its first router died, so what it wrote to the task may be missing.';
    call.history.warnings.push({ code: 'CONTEXT_NOT_WRITTEN', message });
  }
}

/** Asks the runner what came of a request that the key's last holder sent. Undefined if the call may run now. */
export async function recover(
  call: Call,
  sent: Sent,
  manifest: Manifest,
  needs: RecoveryNeeds,
  audit: AuditRef | undefined,
): Promise<Result | undefined> {
  const attempt = await needs.keys.trace(sent, call);

  if (attempt?.started === false) {
    // Only an idempotent call, or one to another mesh, can have had its effect in an earlier attempt.
    const isFirst = !manifest.idempotent && !sent.remoteKey;
    if (audit && isFirst) needs.auditLog.resolve(audit.id, NEVER_STARTED, call.agent);
    return undefined;
  }

  const found = needs.access.resolve(UNLIMITED, sent);
  const ran = found.ok ? found.data.manifest : manifest;
  const wasFallback = sent.skill !== manifest.name;

  const isIdempotent = ran.idempotent && (found.ok || !wasFallback);
  if (isIdempotent && !attempt?.outcome.ok && !attempt?.silence) return undefined;

  const hasEffects = !manifest.read_only || (wasFallback && !(found.ok && ran.read_only));
  const facts = { hasEffects, attempt };

  if (!attempt) {
    const message = `The runner ${sent.runner_id} cannot say whether the call took effect.`;
    return started(call, failure('OUTCOME_UNKNOWN', message), facts);
  }
  if (attempt.silence) return started(call, stillRunning(call), facts);

  const sender = withSecrets(call, sent.secrets);
  const checked = outputCheck(ran)(attempt.outcome, call.history.warnings);
  const given = withoutOtherLink(checked, call, needs);
  const outcome = withoutSecrets({ call: sender, outcome: given, attempt });
  await applyRecoveredWrites({ call: sender, outcome, attempt }, sent, ran, needs);
  return started(sender, outcome.ok ? outcome : unsafeToRepeat(outcome), facts);
}
