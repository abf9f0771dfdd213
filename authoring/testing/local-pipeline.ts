import { pino } from 'pino';
import { tooLarge } from '../../bus/messaging/messages.js';
import { MAX_PAYLOAD } from '../../bus/server/config.js';
import type { Answer, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import { type Attempt, readRunResult } from '../../contracts/messages/run-result.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import { ANONYMOUS, versionKey } from '../../contracts/names.js';
import { judgeParsedInput } from '../../router/checks/guard-parsed-input.js';
import { Balancer } from '../../router/dispatch/balancer.js';
import { dispatcher } from '../../router/dispatch/dispatch.js';
import { Fleet } from '../../router/fleet/fleet.js';
import { answerOf, endCall } from '../../router/pipeline/answer.js';
import type { Call } from '../../router/pipeline/call.js';
import { FEATURES } from '../../router/pipeline/features.js';
import { createPipeline } from '../../router/pipeline/pipeline.js';
import { readCall } from '../../router/pipeline/read-call.js';
import { notStarted, started } from '../../router/pipeline/result.js';
import { NO_POLICIES } from '../../router/policies/policies.js';
import { toSkill } from '../../router/registry/skill.js';
import { readPrincipal } from '../../router/teams/principal.js';
import { UNLIMITED } from '../../router/teams/rights.js';
import type { ShowParsed } from '../../runners/calls/parsed-input.js';
import type { Verdict } from '../../runners/host.js';
import { jsonFlaw, jsonSize } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import { LocalZones } from './local-zones.js';

const TEST_FEATURES = FEATURES.filter((it) => it.inTests === true);
const LIMITS = { maxPayload: MAX_PAYLOAD };

function fleetOfOne(manifest: Manifest): Fleet {
  const fleet = new Fleet();
  const runner = fleet.put({
    runner_id: 'test',
    owner: manifest.owner,
    skills: [versionKey(manifest)],
    features: ['dry_run', 'compensate'],
    state: 'ready',
    announcements: 1,
    written_at: Date.now(),
  });

  runner.state = 'ready';
  return fleet;
}

export type StepOutcome = Outcome & { isUnknown?: boolean };

/** Fakes for the parts of the mesh that the pipeline talks to. */
interface StandIns {
  /** Replaces NATS and the runner. */
  run?(request: RunRequest, showParsed: ShowParsed): Promise<Verdict>;
  /** Replaces the skills that a workflow calls. */
  step?(label: string, skill: string, input: unknown): Promise<StepOutcome>;
  zones?: LocalZones;
  /** Replaces the time that a workflow's conditions read. */
  now?: string;
}

const nothing = async () => ({ ok: true, data: null }) as const;

/** The router's own pipeline for one skill. */
export function localPipeline(
  manifest: Manifest,
  { run = nothing, step = nothing, zones = new LocalZones(), now }: StandIns = {},
): (request: Omit<Invocation, 'skill'>, agent?: string) => Promise<Answer> {
  const skill = toSkill(manifest);

  async function send(_runner: unknown, request: RunRequest): Promise<Attempt> {
    const bytes = jsonSize(request);
    if (bytes > MAX_PAYLOAD) {
      return { outcome: tooLarge('The input', bytes, MAX_PAYLOAD), started: false };
    }

    const showParsed: ShowParsed = async (parsed) => {
      const bytes = jsonSize(parsed);
      return bytes > MAX_PAYLOAD
        ? tooLarge('The parsed input', bytes, MAX_PAYLOAD)
        : judgeParsedInput(request, jsonCopy(parsed));
    };
    const verdict = await run(jsonCopy(request), showParsed);
    return readRunResult(jsonCopy({ id: request.id, ...verdict }));
  }

  async function invokeStep(call: Call) {
    const { isUnknown, ...given } = await step(call.step ?? '', call.request.skill, call.input);
    const outcome = jsonCopy(given);
    const lost = { outcome, started: true, silence: 'lost' } as const;

    return endCall(
      isUnknown
        ? started(call, outcome, { hasEffects: true, attempt: lost })
        : notStarted(call, outcome),
      LIMITS,
    );
  }

  const pipeline = createPipeline(TEST_FEATURES, {
    resolver: { findLive: () => skill, record: () => undefined, held: () => undefined },
    access: { refusal: () => undefined, resolve: () => ({ ok: true, data: skill }) },
    teams: { ofOwner: () => UNLIMITED },
    policies: NO_POLICIES,
    stalls: { mayBeStale: () => false },
    lookAgain: async () => {},
    dispatch: dispatcher(new Balancer(fleetOfOne(manifest)), { send }),
    invoke: invokeStep,
    emit: () => {},
    log: pino({ enabled: false }),
    record: () => {},
    limits: LIMITS,
    zones,
    now,
    abortCancelled: () => {},
  });

  return async (request, agent = ANONYMOUS) => {
    const flaw = jsonFlaw(request.input);
    if (flaw) return failure('REQUEST_INVALID', `The input holds ${flaw}.`);

    const data = jsonCopy({ ...request, skill: manifest.name });
    const bytes = jsonSize(data);
    if (bytes > MAX_PAYLOAD) return tooLarge('The request', bytes, MAX_PAYLOAD);

    const principal = readPrincipal(data, agent);
    if (!principal.ok) return principal;

    return answerOf(await pipeline(readCall({ ok: true, data }, principal.data, UNLIMITED)));
  };
}
