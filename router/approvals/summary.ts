import type { Outcome } from '../../contracts/answer.js';
import { isCatalogued } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { withinLimit } from '../../contracts/time-limit.js';
import { isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { planOf } from '../../workflows/plan.js';
import { isEmpty, userKeysOf } from '../context/reads.js';
import { type SnapshotState, withSnapshot } from '../context/snapshot.js';
import { asDryRun, type Call, callWith, History } from '../pipeline/call.js';
import type { Handler } from '../pipeline/feature.js';
import { masked } from '../policies/masks.js';

const MOST_CHARACTERS = 2000;

/** What a dry run says of a call. One that the skill's own checks refuse is not worth a person's time. */
export async function summarise(
  next: Handler,
  call: Call,
  snapshot: SnapshotState,
): Promise<Outcome<string>> {
  // The dry run is no attempt at the call, so it has a history and a deadline of its own.
  const own = { history: new History(), deadline: call.deadline.noLaterThan(Infinity) };
  const { outcome: dryRun } = await next(withSnapshot(callWith(asDryRun(call), own), snapshot));
  call.history.usage = own.history.usage;

  if (!dryRun.ok) {
    const { code } = dryRun.error;
    const isVerdict =
      code.startsWith('INPUT_') ||
      ['RATE_LIMITED', 'CANCELLED'].includes(code) ||
      !isCatalogued(code);
    return isVerdict ? dryRun : { ok: true, data: `No dry run could be made (${code}).` };
  }

  const account = masked(call, (isObject(dryRun.data) && dryRun.data.summary) || dryRun.data);
  const text = typeof account === 'string' ? account : toJson(account);
  return { ok: true, data: clip(text, MOST_CHARACTERS) };
}

/**
 * A workflow's plan shows the values that it takes from the user zone, which a model must not see.
 * This is the plan with their placeholders left in, or undefined if it has none.
 */
export function summaryForAgent(manifest: Manifest, input: unknown): string | undefined {
  const { workflow, bind } = manifest;
  if (!workflow || (!bind && isEmpty(userKeysOf(manifest).inWorkflow))) return undefined;

  const isCallers = ([variable, field]: readonly string[]) =>
    variable === 'input' && (!bind || (field !== undefined && !Object.hasOwn(bind, field)));

  const plan = withinLimit(() => planOf(workflow, { input, user: {}, task: {} }, isCallers));
  return clip(plan?.result.summary ?? '', MOST_CHARACTERS);
}
