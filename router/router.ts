import { checkAuditRight } from '../bus/audit/right.js';
import { prepareStores } from '../bus/jetstream/prepare.js';
import { keyringOf } from '../bus/secrets/secret-key.js';
import { warnOfServer } from '../bus/server/warnings.js';
import {
  type Begin,
  type Service,
  type ServiceContext,
  type ServiceOptions,
  startService,
  type Work,
} from '../bus/service.js';
import { SetupError } from '../contracts/errors.js';
import { newId } from '../util/ids.js';
import { changeRecorder } from './audit/changes.js';
import { auditSearch } from './audit/search.js';
import { openCalls } from './calls.js';
import { credentialsForAgents } from './credentials/for-agents.js';
import { credentialsForOperators } from './credentials/for-operators.js';
import { checkEncryption } from './encryption.js';
import { endpoints } from './endpoints.js';
import { census } from './fleet/census.js';
import { watchLiveness } from './fleet/liveness.js';
import { startLocalRunner } from './fleet/local-runner.js';
import { profiling } from './fleet/profiling.js';
import { warmUp } from './fleet/warm-up.js';
import { jobWorker } from './jobs/worker.js';
import { lateCheck } from './lateness/late-requests.js';
import { RouterClock } from './lateness/router-clock.js';
import { openParts } from './parts.js';
import { inShadow } from './pipeline/call.js';
import { applyReviewed } from './policies/review.js';
import { healthMetrics } from './records/health-metrics.js';
import { announcements } from './registry/announcements.js';
import { listing } from './registry/listing.js';
import { operations } from './registry/operations.js';
import { rollingBack } from './rollouts/rollback.js';
import { starting } from './rollouts/start.js';
import { reporting } from './rollouts/status.js';
import type { EmbeddingOptions, Model } from './selection/models/model.js';
import { openModel } from './selection/models/open-model.js';
import { openSelection } from './selection/selection.js';
import { UNLIMITED } from './teams/rights.js';
import { NO_CONFIG } from './teams/teams.js';
import { watchEffects } from './workflows/watch-effects.js';

export interface RouterOptions extends ServiceOptions {
  /** On a NATS cluster, how many servers hold each store: 1 to 5. Default: 1. */
  replicas?: number;
  /** The URL of the server's monitoring port. With it, the router warns of unsafe settings. */
  natsMonitor?: string;
  /**
   * Encrypts the stores: 32 random bytes in hex or base64. Of several with commas between, the first
   * encrypts and all decrypt. Default: `SKILLMESH_SECRET_KEY`, then none.
   */
  secretKey?: string;
  /** Lets `find` match by meaning too. `{}` is the default local model. */
  embeddings?: EmbeddingOptions;
}

interface Extras {
  /** The workspace for which `dev` runs this mesh, and which may revise all that is on it. */
  home?: string;
  /** Starts a runner in this process, on the router's connection. */
  runner?: Begin;
}

async function assemble(service: ServiceContext, extras: Extras, model?: Model): Promise<Work> {
  const { bus, log, metrics } = service;
  const { home } = extras;

  await prepareStores(service);
  await checkAuditRight(bus);
  await checkEncryption(service);
  if (!bus.checksIdentity) {
    const cause = 'The server asks for no credentials, so anyone can use any name.';
    log.warn({ cause, remedy: 'skillmesh auth init' }, 'identities_unchecked');
  }

  const parts = await openParts(service);
  const { fleet, channel, teams, keys, approvals, jobs } = parts;

  if (teams.lockout) {
    log.error(NO_CONFIG, 'mesh_config_missing');
  } else if (bus.checksIdentity && !teams.areSetUp) {
    const cause = 'Every agent may use every skill.';
    log.warn({ cause, remedy: 'skillmesh apply' }, 'teams_not_set_up');
  }

  const selection = await openSelection(service, parts, model);
  healthMetrics(metrics, parts);
  const liveness = watchLiveness(bus, parts);
  const warm = warmUp(bus);

  const lookAgain = (found: () => boolean, deadline: number) =>
    parts.catchUp().then(() => warm.until(found, deadline));
  const calls = openCalls(service, { ...parts, lookAgain }, selection);
  const { invoke } = calls;
  const { list, describe, describeToAgent } = listing(parts);

  const clock = new RouterClock();
  const refuseIfLate = lateCheck(clock, channel.permits);
  const serving = endpoints(bus, log, channel.permits, changeRecorder(parts));
  serving.heartbeats(liveness.hear);
  serving.announcements(announcements({ ...parts, home }));
  const localRunner = extras.runner && (await startLocalRunner(extras.runner, service, parts));

  await warm.until(() =>
    [...fleet.all].every((it) => it.state !== 'unheard' || it.record.state !== 'ready'),
  );

  calls.serve(serving, clock);
  serving.forAgents('find', (body, who) => teams.lockout ?? selection.find(body, who));
  serving.forAgents('feedback', selection.feedback);
  serving.forAgents('list', (body, who) => teams.lockout ?? list(body, teams.of(who)));
  serving.forAgents(
    'describe',
    (body, who) => teams.lockout ?? describeToAgent(body, teams.of(who)),
  );
  serving.forAgents('context', (body, who) => parts.zones.forAgent(body, who, refuseIfLate));
  serving.forAgents('job', (body, who) => jobs.forAgent(body, who));
  serving.forAgents('decision', (body, who) => approvals.forAgent(body, who));
  const credentials = credentialsForAgents(parts.credentials);
  serving.forAgents('credential', (body, who) => refuseIfLate() ?? credentials(body, who));
  serving.forApprovers((body, deadline, approver) =>
    approvals.forApprover(body, approver, deadline),
  );
  serving.forOperators({
    ...operations(parts),
    apply: (body, deadline) =>
      applyReviewed(body, parts, () =>
        parts.storage.apply(body, () => parts.settings.apply(body, deadline)),
      ),
    ...starting(parts),
    rollback: rollingBack(parts),
    status: reporting(parts),
    runners: census(parts),
    profile: profiling(parts),
    audit: auditSearch(bus),
    forget: selection.forget,
    credential: credentialsForOperators(parts.credentials),
    settle: (body, deadline) => keys.settle(body, deadline),
    effects: watchEffects({ ...parts, invoke }, metrics),
    list: (body) => list(body, UNLIMITED),
    describe: (body) => describe(body, UNLIMITED),
  });

  jobs.queue.consume(jobWorker({ ...parts, invoke }));
  await bus.flush();

  return {
    isReady: localRunner?.isReady,
    troubles: () => [...parts.storage.troubles(), ...parts.auditRoom.troubles()],
    async stop() {
      await serving.drain(jobs.queue.close());
      await parts.runs.close();
      // Only now, since a retry, a step or an undo of the calls above may have needed it.
      await localRunner?.stop();
      liveness.close();
      selection.close();
      calls.flushRecords();
      await parts.close();
      for (const runner of fleet.all) channel.abandon(runner, inShadow);
    },
  };
}

/** Resolves once the router takes calls. Until NATS is there, it waits. */
export async function openRouter(options: RouterOptions, extras: Extras): Promise<Service> {
  const { replicas = 1 } = options;
  if (![1, 2, 3, 4, 5].includes(replicas)) throw new SetupError('There can be 1 to 5 replicas.');

  const keyring = keyringOf(options.secretKey);
  const model = options.embeddings && openModel(options.embeddings);
  const hasLocalRunner = extras.runner !== undefined;
  const identity = { role: 'router', id: newId(), replicas, keyring, hasLocalRunner } as const;

  return startService(identity, options, async (service) => {
    await warnOfServer(service, options.natsMonitor);
    return assemble(service, extras, model);
  });
}
