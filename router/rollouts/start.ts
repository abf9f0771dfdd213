import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { versionKey } from '../../contracts/names.js';
import {
  CanaryRequest,
  type Rollout,
  type RolloutStatus,
  ShadowRequest,
} from '../../contracts/rollout-messages.js';
import { reader } from '../../contracts/schema/reader.js';
import { clip } from '../../contracts/text.js';
import { noRunner, type OperatorServices } from '../registry/operations.js';
import { restaged } from '../registry/releases.js';
import type { SkillRecord } from '../registry/skill.js';
import { breaks, isReleased, runningRollout, type Skill } from '../registry/skill.js';
import { newStep } from './judge.js';
import { mayRunInShadow } from './shadow.js';
import { statusOf } from './status.js';

const DEFAULT_STEP_MS = 5 * 60 * 1000;
const DEFAULT_STEP_CALLS = 100;

const readShadow = reader(ShadowRequest, 'the request');
const readCanary = reader(CanaryRequest, 'the request');

type Terms = Pick<Rollout, 'mode' | 'percent' | 'plan' | 'ignore' | 'dry_run'>;

const refusal = (message: string, suggestion: string) =>
  failure('REQUEST_INVALID', message, { suggestion });

function objection(record: SkillRecord, version: string): Failure | undefined {
  const running = runningRollout(record);

  if (running && running.version !== version) {
    const message = `${record.name} already has a ${running.mode} of ${running.version}.`;
    return refusal(message, 'Promote that or roll it back first.');
  }
  if (!isReleased(record, version)) return undefined;

  return refusal(
    `${record.name}@${version} is already released.`,
    'Start the runners of a new version with --staged. If this one serves, roll it back first.',
  );
}

/** Starting again with the same version changes the terms, and begins with no evidence. */
export function starting(services: OperatorServices) {
  const { catalogue, resolver, fleet, emit, catchUp } = services;

  async function start(
    { skill, version }: ShadowRequest | CanaryRequest,
    termsFor: (stable: Skill, candidate: Skill) => Terms | Failure,
  ): Promise<Outcome<RolloutStatus>> {
    await catchUp();

    const candidate = resolver.resolve({ skill, version });
    if (!candidate.ok) return candidate;
    if (!fleet.isHosted(candidate.data)) return noRunner(candidate.data, 'try again');

    let result = refusal(`${skill} has no released version to compare with.`, 'Promote one.') as
      | Failure
      | SkillRecord;
    const exact = candidate.data.manifest.version;

    await catalogue.updateRecord(skill, (record) => {
      const stable = record?.serving && catalogue.version(skill, record.serving);
      if (!record || !stable) return undefined;

      const terms = objection(record, exact) ?? termsFor(stable, candidate.data);
      if ('error' in terms) {
        result = terms;
        return undefined;
      }

      const versions = { version: exact, stable: stable.manifest.version };
      const rollout: Rollout = { ...newStep(), ...versions, ...terms, state: 'running' };
      result = { ...restaged(record, exact, 'on_trial'), rollout, rollback: undefined };
      return result;
    });
    if ('error' in result) return result;

    const { mode, stable, percent } = result.rollout as Rollout;
    emit({ type: 'rollout.started', skill, version: exact, mode, stable, percent });
    return { ok: true, data: statusOf(result, services) };
  }

  async function shadow(body: unknown): Promise<Outcome<RolloutStatus>> {
    const request = readShadow(body);
    if (!request.ok) return request;
    const { percent = 100, ignore } = request.data;

    return start(request.data, (stable, candidate) => {
      const dry_run = !mayRunInShadow(stable.manifest) || !mayRunInShadow(candidate.manifest);
      const features = fleet.liveRunners(candidate).flatMap(({ record }) => record.features);
      if (!dry_run || features.includes('dry_run'))
        return { mode: 'shadow', percent, ignore, dry_run };

      const message = `${versionKey(candidate.manifest)} may have effects, and its runners make no dry runs.`;
      return refusal(message, 'Use a canary.');
    });
  }

  async function canary(body: unknown): Promise<Outcome<RolloutStatus>> {
    const request = readCanary(body);
    if (!request.ok) return request;

    const { percent = 1, steps = [] } = request.data;
    const { step_ms = DEFAULT_STEP_MS, step_calls = DEFAULT_STEP_CALLS } = request.data;
    const plan = steps.length > 0 ? { steps, step_ms, step_calls } : undefined;

    if (percent === 100)
      return refusal('percent: at 100 nothing is left to compare with.', 'Promote the version.');
    if (steps.some((it, index) => it <= (steps[index - 1] ?? percent)))
      return refusal(`steps: each must be above the last, from ${percent} on.`, 'Sort them.');

    return start(request.data, (stable, candidate) => {
      const changes = breaks(stable, candidate).join('; ');
      if (!changes) return { mode: 'canary', percent, plan };

      return refusal(
        clip(`It would break callers of ${versionKey(stable.manifest)}: ${changes}.`, 1000),
        'Shadow it to see which calls break, and promote it when its callers are ready.',
      );
    });
  }

  return { shadow, canary };
}
