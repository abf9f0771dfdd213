import type { Failure, Warning } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isUnderWay } from '../keys/under-way.js';
import { ancestryOf, type Call, inShadow } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Result } from '../pipeline/result.js';
import { hookedBy } from '../policies/hook-call.js';
import { masked } from '../policies/masks.js';
import { secretsOf } from '../secrets/secrets.js';
import { taskView } from './reading.js';
import { snapshotOf, type ZoneServices } from './snapshot.js';
import { accessTask, TASK_ACCESS } from './task-access.js';
import { zoneOf } from './zone.js';

type Ran = Pick<Result, 'call' | 'outcome' | 'attempt'>;

const notWritten = (message: string): Warning => ({ code: 'CONTEXT_NOT_WRITTEN', message });

export const mayWrite = (call: Call) => !inShadow(call) && ancestryOf(call).every(({ op }) => !op);

async function writeTask(
  { call, attempt }: Ran,
  { name, context: { writes = [] } = {} }: Manifest,
) {
  const values = attempt?.context?.task ?? {};
  const undeclared = Object.keys(values).filter((key) => !writes.includes(key));

  if (undeclared.length > 0) {
    const keys = undeclared.slice(0, 5).join(', ');
    return notWritten(`Nothing was written, since context.writes of ${name} lacks ${keys}.`);
  }
  if (Object.keys(values).length === 0) return undefined;

  return TASK_ACCESS.of(call)?.write(values, snapshotOf(call));
}

async function keepSkillZone(ran: Ran, { name, version }: Manifest, { zones }: ZoneServices) {
  const { call, outcome, attempt } = ran;
  const access = TASK_ACCESS.of(call);
  if (!access) return undefined;

  const mask = secretsOf(call)?.marked;
  const given = { input: call.sent.value, notes: access.notes ?? attempt?.context?.skill };
  const { input, notes } = mask?.json(given, { evenShort: true }) ?? given;

  // The agent can read this zone, so it must not hold a result that a policy's hook has yet to judge.
  const isUnjudged = hookedBy(call, 'after').length > 0;
  const result = outcome.ok
    ? { output: masked(call, outcome.data) }
    : { error: masked(call, outcome.error) };

  const failed = await zones.keepCall(access.place, access.seen.epoch, call.callId, {
    skill: name,
    version,
    input: masked(call, input),
    ...(!isUnjudged && { ...result, notes: masked(call, notes) }),
  });
  return (
    failed && notWritten(`The skill zone of this call could not be stored. ${failed.error.message}`)
  );
}

/** Applies the writes of a call that has succeeded, and keeps any call's skill zone. */
export async function saveContext(
  ran: Ran,
  manifest: Manifest,
  needs: ZoneServices,
): Promise<undefined> {
  const warnings = await Promise.all([
    ran.outcome.ok ? writeTask(ran, manifest) : undefined,
    keepSkillZone(ran, manifest, needs),
  ]);
  ran.call.history.warnings.push(...warnings.filter((warning) => warning !== undefined));
}

/** Sends a skill the task's keys that it declares, applies its writes, and keeps its skill zone. */
export const context = {
  name: 'context',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }, needs: ZoneServices): Phases {
    const { reads = [], writes = [] } = manifest.context ?? {};
    const usesTask = Boolean(manifest.context || manifest.workflow);

    async function readTask(call: Call, task_id: string): Promise<Call | Failure> {
      const { task } = needs.zones;
      const place = zoneOf(call, task_id);
      const known = !usesTask && call.parent && TASK_ACCESS.of(call.parent)?.seen;

      const [open, underWay] = [mayWrite(call), isUnderWay(call)];
      const willWrite = open && (writes.length > 0 || manifest.workflow);
      const refusal = willWrite && !underWay && (await task.refusal(call.agent));
      if (refusal) return refusal;

      const stored = known
        ? ({ ok: true, data: known } as const)
        : await task.read(place, call.deadline.at, { open, underWay });
      const seen = stored.ok ? taskView(call, stored.data, reads) : stored;
      if (!seen.ok) return seen;

      return TASK_ACCESS.attach(
        call,
        accessTask(call, manifest, { task_id, seen: seen.data }, needs),
      );
    }

    return {
      appliesTo: (call) => manifest.context || call.request.task_id !== undefined,

      admit(call) {
        const { task_id } = call.request;
        return task_id === undefined ? undefined : readTask(call, task_id);
      },

      settle: (result, call) => (mayWrite(call) ? saveContext(result, manifest, needs) : undefined),
    };
  },
} satisfies Feature;
