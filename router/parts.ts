import { AuditLog } from '../bus/audit/log.js';
import { openEventLog } from '../bus/events/log.js';
import { waitForJetStream } from '../bus/jetstream/prepare.js';
import type { ServiceContext } from '../bus/service.js';
import { watchClock } from '../util/clock.js';
import { waitAtMost } from '../util/wait-at-most.js';
import { Approvals } from './approvals/approvals.js';
import { Approvers } from './approvals/approvers.js';
import { roomWarnings } from './audit/warnings.js';
import { Breakers } from './breakers/breakers.js';
import { Zones } from './context/zones.js';
import { createCredentials } from './credentials/credentials.js';
import { Balancer } from './dispatch/balancer.js';
import { RunChannel } from './dispatch/run-channel.js';
import { Fleet } from './fleet/fleet.js';
import { Roster } from './fleet/roster.js';
import { Jobs } from './jobs/jobs.js';
import { Keys } from './keys/keys.js';
import { createCache } from './limits/cache.js';
import { Rates } from './limits/rates.js';
import { Slots } from './limits/slots.js';
import { Policies } from './policies/policies.js';
import { Catalogue } from './registry/catalogue.js';
import { Changes } from './registry/changes.js';
import { noticeLosses } from './registry/losses.js';
import { Resolver } from './registry/resolver.js';
import { Trials } from './rollouts/trials.js';
import { Settings } from './settings.js';
import { watchStorage } from './storage.js';
import { Losses } from './suspects/losses.js';
import { SingleFile } from './suspects/single-file.js';
import { Suspects } from './suspects/suspects.js';
import { Access } from './teams/access.js';
import { Teams } from './teams/teams.js';
import { createJournals } from './workflows/journal.js';
import { Runs } from './workflows/runs.js';

/** A store that is slow to answer must not keep a caller waiting. */
const CATCH_UP_MS = 500;

/** All that a router knows and holds, with every store opened. */
export async function openParts(service: ServiceContext) {
  const { id, bus, log, metrics } = service;
  const clock = watchClock();
  const events = openEventLog(bus, log, metrics);
  const { emit, emitJson } = events;

  // First, since the stores below are set up by it.
  const settings = new Settings(bus, log, emit);
  await waitForJetStream(service, () => settings.open());
  const storage = await watchStorage(service, settings, emit);

  const fleet = new Fleet(id);
  const balancer = new Balancer(fleet);
  const losses = new Losses(bus, log, fleet);
  const suspects = new Suspects(losses, fleet);
  const channel = new RunChannel(bus, log, id, suspects);
  const changes = new Changes(bus);
  settings.follow(changes.note);

  function onChange() {
    balancer.advance();
    changes.note();
  }

  const catalogue = new Catalogue(bus, log, changes.note);
  const roster = new Roster(bus, { fleet, emit, log, onChange });
  const resolver = new Resolver(catalogue, fleet);
  const access = new Access(catalogue, resolver);
  const teams = new Teams(settings);
  const policies = new Policies(settings, catalogue);

  const auditLog = new AuditLog(bus, log);
  const breakers = new Breakers(bus, log, emit);
  const rates = new Rates(bus);
  const slots = new Slots(bus, id);
  const jobs = new Jobs(bus, emit);
  const keys = new Keys(bus, { fleet, channel, jobs, emit, auditLog });
  const approvals = new Approvals(bus, emit, jobs, new Approvers(settings, catalogue));
  const trials = new Trials(bus, log, { catalogue, resolver, emit });
  const zones = new Zones(bus, settings, emit, policies);
  const journals = createJournals(bus);
  const runs = new Runs(bus, { journals, keys, emit, log });
  const credentials = createCredentials(bus, { settings, emit, log });

  const mirrored = [catalogue, roster, breakers, losses];
  const stored = [
    auditLog,
    rates,
    slots.store,
    keys.store,
    approvals.records.store,
    trials.store,
    jobs.store,
    jobs.queue,
    runs.store,
  ];
  await Promise.all(
    [...mirrored, ...stored, ...zones.stores, journals].map((part) =>
      waitForJetStream<unknown>(service, () => part.open()),
    ),
  );
  await waitForJetStream(service, () => noticeLosses({ catalogue, fleet, roster, log }));

  // Another router may have taken an announcement a moment ago.
  async function catchUp() {
    await waitAtMost(Promise.all([catalogue.catchUp(), roster.catchUp()]), CATCH_UP_MS);
  }

  function abortCancelled() {
    slots.dropCancelled();
    balancer.dropCancelled();
    channel.abortCancelled();
  }

  async function close() {
    await Promise.all([trials.close(), credentials.renewals.settled(), auditLog.close()]);
    await Promise.all([storage.close(), events.close()]);
    for (const part of [clock, settings, ...mirrored]) part.close();
  }

  return {
    ...{ log, emit, emitJson, settings, limits: bus, identity: bus, catchUp, onChange, close },
    ...{ fleet, balancer, channel, catalogue, changes, roster, resolver, access, teams },
    ...{ breakers, rates, slots, keys, approvals, jobs, trials, cache: createCache() },
    ...{ auditLog, auditRoom: roomWarnings(bus, log, emit) },
    ...{ policies, suspects, singleFile: new SingleFile() },
    ...{ zones, journals, runs, storage, credentials, abortCancelled },
  };
}

export type Parts = Awaited<ReturnType<typeof openParts>>;
