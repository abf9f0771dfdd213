import { confirm } from '../approvals/confirm.js';
import { keepSnapshot } from '../approvals/keep-snapshot.js';
import { audit } from '../audit/audit.js';
import { breaker } from '../breakers/breaker.js';
import { noteCutShort } from '../breakers/cut-short.js';
import { checkState } from '../checks/check-state.js';
import { forceDryRun } from '../checks/force-dry-run.js';
import { guardParsedInput } from '../checks/guard-parsed-input.js';
import { refuseHeldVersion } from '../checks/refuse-held-version.js';
import { validateInput } from '../checks/validate-input.js';
import { validateOutput } from '../checks/validate-output.js';
import { bind } from '../context/bind.js';
import { context } from '../context/context.js';
import { credential, renewToken } from '../credentials/credential.js';
import { ownLinks } from '../credentials/own-links.js';
import { workflowCredentials } from '../credentials/workflow-credentials.js';
import { fallback } from '../fallbacks/fallback.js';
import { checkBinding } from '../jobs/check-binding.js';
import { enqueue } from '../jobs/enqueue.js';
import { keepVersion } from '../jobs/keep-version.js';
import { restartClock } from '../jobs/restart-clock.js';
import { idempotency } from '../keys/idempotency.js';
import { cache } from '../limits/cache.js';
import { concurrency } from '../limits/concurrency.js';
import { rateLimit } from '../limits/rate-limit.js';
import { forward } from '../meshes/forward.js';
import { beforeHooks } from '../policies/before-hooks.js';
import { deny } from '../policies/deny.js';
import { refuseLateApproval } from '../policies/late-approval.js';
import { matchPolicies } from '../policies/match-policies.js';
import { screenAnswer } from '../policies/screen-answer.js';
import { guardEffects } from '../retries/guard-effects.js';
import { retry } from '../retries/retry.js';
import { canary } from '../rollouts/canary.js';
import { shadow } from '../rollouts/shadow.js';
import { hideSecrets } from '../secrets/hide-secrets.js';
import { noteSensitive } from '../secrets/note-sensitive.js';
import { quarantine } from '../suspects/quarantine.js';
import { workflow } from '../workflows/workflow.js';

/** A call goes down this list and then to a runner, and its result comes back up. */
export const FEATURES = [
  noteCutShort,
  // Early, so that its `beforeSend` comes after those that wait for a store.
  restartClock,
  forceDryRun,
  // Before keys, approvals and the cache, which must count the bound fields as input.
  bind,
  // Before all that may quote the input, so that its `settle` comes after theirs.
  hideSecrets,
  noteSensitive,
  // Before policies, whose hooks may change an error.
  ownLinks,
  // Before keys, so that a result that is replayed is masked and judged too.
  matchPolicies,
  screenAnswer,
  // Before the refusals below, so that a call that has run still gets its result.
  idempotency,
  refuseHeldVersion,
  checkBinding,
  checkState,
  validateInput,
  deny,
  forward,
  // Before a job is stored, a person is asked or the cache answers.
  credential,
  workflowCredentials,
  enqueue,
  refuseLateApproval,
  // Before the approval, so that a person approves the input that will run.
  beforeHooks,
  // Before the fallback, which must be no way round an approval.
  confirm,
  keepSnapshot,
  // After keys and approvals, so that its `beforeSend` can refuse before they are spent.
  audit,
  // Before the fallback, whose schema must be no way round these guards.
  guardParsedInput,
  fallback,
  context,
  cache,
  rateLimit,
  // After the fallback and the cache, which would hide how a version fares.
  shadow,
  canary,
  guardEffects,
  retry,
  renewToken,
  // From here on, each feature runs once for each attempt.
  quarantine,
  breaker,
  concurrency,
  keepVersion,
  validateOutput,
  workflow,
] as const;
