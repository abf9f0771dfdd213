import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  PROFILE_GRACE_MS,
  type Profile,
  ProfileRequest,
  Samples,
} from '../../contracts/messages/profile.js';
import { ANONYMOUS } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import type { RunChannel } from '../dispatch/run-channel.js';
import { requestFor } from '../dispatch/run-request.js';
import { callWith } from '../pipeline/call.js';
import { readCall } from '../pipeline/read-call.js';
import type { OperatorNeeds } from '../registry/operations.js';
import { unknownSkill } from '../registry/resolver.js';
import { UNLIMITED } from '../teams/rights.js';

const readRequest = reader(ProfileRequest, 'the request');
const readSamples = reader(Samples, "the runner's profile");

/** Answers `skill.admin.profile`. Only routers may speak to runners, so it goes through one. */
export function profiling(services: OperatorNeeds & { channel: RunChannel }) {
  const { catalogue, resolver, fleet, channel, catchUp } = services;

  /** The version that serves comes first. */
  function hostsOf(name: string) {
    const skills = [resolver.findLive({ skill: name }) ?? [], catalogue.versions(name)].flat();
    return skills.flatMap((skill) => fleet.liveRunners(skill).map((runner) => ({ skill, runner })));
  }

  return async function profile(body: unknown): Promise<Outcome<Profile>> {
    const request = readRequest(body);
    if (!request.ok) return request;
    await catchUp();

    const { skill: name, runner_id, duration_ms } = request.data;
    if (!catalogue.record(name)) return unknownSkill(name, catalogue.names);

    const host = hostsOf(name).find(
      ({ runner: { record } }) =>
        record.features.includes('profile') && record.runner_id === (runner_id ?? record.runner_id),
    );
    if (!host) {
      const which = runner_id ? `${runner_id} is no` : 'There is no';
      return failure('SKILL_UNAVAILABLE', `${which} live runner of ${name} that takes profiles.`, {
        suggestion: 'Runners of this package do. "skillmesh list" shows whether any is live.',
      });
    }

    const { skill, runner } = host;
    const timeout_ms = duration_ms + 2 * PROFILE_GRACE_MS;
    const data = { skill: name, input: { duration_ms }, timeout_ms };
    const call = callWith(readCall({ ok: true, data }, { agent: ANONYMOUS }, UNLIMITED), { skill });

    const { outcome } = await channel.send(
      runner,
      { ...requestFor(call, skill), op: 'profile' },
      call,
    );
    const samples = outcome.ok ? readSamples(outcome.data) : outcome;
    if (!samples.ok) return samples;

    const { cpuprofile, busy_ms } = samples.data;
    const where = { version: skill.manifest.version, runner_id: runner.record.runner_id };
    return { ok: true, data: { ...where, busy_ms, cpuprofile } };
  };
}
