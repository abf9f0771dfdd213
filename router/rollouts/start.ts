import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { changedCredential } from '../../contracts/manifest/credential.js';
import {
  CanaryRequest,
  type Rollout,
  type RolloutStatus,
  ShadowRequest,
} from '../../contracts/messages/rollout.js';
import { versionKey } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import { clip } from '../../util/text.js';
import { mayRunInShadow } from '../checks/force-dry-run.js';
import { ensureInTime } from '../lateness/late-requests.js';
import type { PolicyLookup } from '../policies/policies.js';
import { noRunner, type OperatorNeeds } from '../registry/operations.js';
import { withRollout } from '../registry/releases.js';
import { unknownSkill, type Wanted } from '../registry/resolver.js';
import {
  breaks,
  isReleased,
  runningRollout,
  type Skill,
  type SkillRecord,
} from '../registry/skill.js';
import { newStep } from './judge.js';
import { statusOf } from './status.js';

const DEFAULT_STEP_MS = 5 * 60 * 1000;
const DEFAULT_STEP_CALLS = 100;

const readShadow = reader(ShadowRequest, 'the request');
const readCanary = reader(CanaryRequest, 'the request');

type Terms = Pick<Rollout, 'mode' | 'percent' | 'plan' | 'ignore' | 'dry_run'>;
type TermsFor = (stable: Skill, candidate: Skill) => Terms | Failure;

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

/**
 * The resolver's suggestion tells a caller to ask for another version. Replace it with one for an
 * operator, who needs to start this version.
 */
function withRemedy({ error }: Failure): Failure {
  const suggestion = error.details?.versions
    ? 'Start it with "skillmesh runner DIR --staged", then try again.'
    : error.suggestion;
  return { ok: false, error: { ...error, suggestion } };
}

/** Starting again with the same version changes the terms, and begins with no evidence. */
export function starting(services: OperatorNeeds & { policies: PolicyLookup }) {
  const { catalogue, resolver, fleet, emit, catchUp } = services;

  function planFor(record: SkillRecord, candidate: Skill, termsFor: TermsFor): Outcome<Rollout> {
    const { version } = candidate.manifest;
    const stable = catalogue.version(record.name, record.serving ?? '');
    if (!stable) return refusal(`${record.name} has no release to compare with.`, 'Promote one.');

    const terms = objection(record, version) ?? termsFor(stable, candidate);
    if ('error' in terms) return terms;

    const versions = { version, stable: stable.manifest.version };
    return { ok: true, data: { ...newStep(), ...versions, ...terms, state: 'running' } };
  }

  async function start(
    wanted: Wanted,
    deadline: number,
    termsFor: TermsFor,
  ): Promise<Outcome<RolloutStatus>> {
    await catchUp();

    const { skill } = wanted;
    const candidate = resolver.resolve(wanted);
    if (!candidate.ok) return withRemedy(candidate);
    if (!fleet.isHosted(candidate.data)) return noRunner(candidate.data, 'try again');

    let plan: Outcome<Rollout> | undefined;
    await catalogue.updateRecord(skill, (record) => {
      ensureInTime(deadline);
      plan = record && planFor(record, candidate.data, termsFor);
      return record && plan?.ok ? withRollout(record, plan.data) : undefined;
    });

    const record = catalogue.record(skill);
    if (!plan || !record) return unknownSkill(skill, catalogue.names);
    if (!plan.ok) return plan;

    const { version, mode, stable, percent } = plan.data;
    emit({ type: 'rollout.started', skill, version, mode, stable, percent });
    return { ok: true, data: statusOf(record, services) };
  }

  async function shadow(body: unknown, deadline: number): Promise<Outcome<RolloutStatus>> {
    const request = readShadow(body);
    if (!request.ok) return request;
    const { percent = 100, ignore } = request.data;

    return start(request.data, deadline, (stable, candidate) => {
      // A dry run gets no token, so nothing goes where nobody has yet agreed to send it.
      const [movesTokens] = changedCredential(stable.manifest, candidate.manifest);
      const dry_run =
        movesTokens !== undefined ||
        ![stable, candidate].every((it) => mayRunInShadow(it.manifest, services.policies));
      const features = fleet.liveRunners(candidate).flatMap(({ record }) => record.features);
      if (!dry_run || features.includes('dry_run'))
        return { mode: 'shadow', percent, ignore, dry_run };

      const message = `${versionKey(candidate.manifest)} may have effects, and its runners make no dry runs.`;
      return refusal(message, 'Use a canary.');
    });
  }

  async function canary(body: unknown, deadline: number): Promise<Outcome<RolloutStatus>> {
    const request = readCanary(body);
    if (!request.ok) return request;

    const { percent = 1, steps = [] } = request.data;
    const { step_ms = DEFAULT_STEP_MS, step_calls = DEFAULT_STEP_CALLS } = request.data;
    const plan = steps.length > 0 ? { steps, step_ms, step_calls } : undefined;

    if (percent === 100)
      return refusal('percent: at 100 nothing is left to compare with.', 'Promote the version.');
    if (steps.some((it, index) => it <= (steps[index - 1] ?? percent)))
      return refusal(`steps: each must be above the last, from ${percent} on.`, 'Sort them.');

    return start(request.data, deadline, (stable, candidate) => {
      const held = resolver.held(candidate);
      if (held) return refusal(held.error.message, 'Shadow it to try it, and then promote it.');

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
