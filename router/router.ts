import { setTimeout as delay } from 'node:timers/promises';
import { openEventLog } from '../bus/event-log.js';
import {
  type Service,
  type ServiceOptions,
  type Surroundings,
  startService,
  type Work,
} from '../bus/service.js';
import { prepareStores } from '../bus/stores.js';
import { newId } from '../contracts/ids.js';
import { Balancer } from './dispatch/balancer.js';
import { dispatcher } from './dispatch/dispatch.js';
import { RunChannel } from './dispatch/run-channel.js';
import { endpoints } from './endpoints.js';
import { Fleet } from './fleet/fleet.js';
import { watchLiveness } from './fleet/liveness.js';
import { Roster } from './fleet/roster.js';
import { warmUp } from './fleet/warm-up.js';
import { Rates } from './limits/rates.js';
import { createPipeline } from './pipeline/pipeline.js';
import { readCall } from './pipeline/read-call.js';
import { readNested } from './pipeline/read-nested.js';
import { recorder } from './records/recorder.js';
import { announcements } from './registry/announcements.js';
import { Catalogue } from './registry/catalogue.js';
import { listing } from './registry/listing.js';
import { operations } from './registry/operations.js';
import { Resolver } from './registry/resolver.js';
import { Access } from './teams/access.js';
import { UNLIMITED } from './teams/rights.js';
import { Teams } from './teams/teams.js';

/** A store that is slow to answer must not keep a caller waiting. */
const CATCH_UP_MS = 500;

async function assemble({ id, bus, log, metrics }: Surroundings): Promise<Work> {
  await prepareStores(bus, log);
  if (!bus.checksIdentity) {
    const cause = 'The server asks for no credentials, so anyone can use any name.';
    log.warn({ cause, remedy: 'skillmesh auth init' }, 'identities_unchecked');
  }

  const events = await openEventLog(bus, log, metrics);
  const { emit } = events;
  const records = recorder(emit, log, metrics);

  const fleet = new Fleet();
  const balancer = new Balancer(fleet);
  const channel = new RunChannel(bus, log, id);
  const onChange = () => balancer.advance();

  const catalogue = new Catalogue(bus, log);
  const roster = new Roster(bus, { fleet, emit, log, onChange });
  const resolver = new Resolver(catalogue, fleet);
  const access = new Access(catalogue, resolver);
  const teams = new Teams(bus, log, emit);
  const rates = new Rates(bus);
  await Promise.all([catalogue.open(), roster.open(), teams.open(), rates.open()]);

  const liveness = watchLiveness(bus, {
    fleet,
    roster,
    onChange,
    onGone: (it) => channel.abandon(it),
  });
  const warm = warmUp(bus);

  // Another router may have taken an announcement a moment ago.
  async function catchUp() {
    const caughtUp = Promise.all([catalogue.catchUp(), roster.catchUp()]);
    await Promise.race([caughtUp, delay(CATCH_UP_MS, undefined, { ref: false })]);
  }

  const pipeline = createPipeline({
    resolver,
    access,
    rates,
    lookAgain: (found, deadline) => catchUp().then(() => warm.until(found, deadline)),
    dispatch: dispatcher(balancer, channel),
    record: records.record,
    emit,
    log,
    limits: bus,
  });
  const { list, describe } = listing({ catalogue, resolver, access, fleet, limits: bus, catchUp });

  const serving = endpoints(bus, log);
  serving.heartbeats(liveness.hear);
  serving.announcements(announcements({ catalogue, fleet, roster, emit, log, identity: bus }));

  await warm.until(() =>
    [...fleet.all].every((it) => it.state !== 'unheard' || it.record.state !== 'ready'),
  );

  serving.calls((body, agent) => pipeline(readCall(body, agent, teams.ofAgent(agent))));
  serving.nestedCalls(id, (body, owner) =>
    pipeline(readNested(body, teams.ofOwner(owner), (parent) => channel.running(parent, owner))),
  );
  serving.forAgents('list', (body, agent) => list(body, teams.ofAgent(agent)));
  serving.forAgents('describe', (body, agent) => describe(body, teams.ofAgent(agent)));
  serving.forOperators({
    ...operations({ catalogue, resolver, fleet, emit, catchUp }),
    apply: (body) => teams.apply(body),
    list: (body) => list(body, UNLIMITED),
    describe: (body) => describe(body, UNLIMITED),
  });
  await bus.flush();

  return {
    async stop() {
      await serving.drain();
      liveness.close();
      records.flush();
      await events.close();
      catalogue.close();
      roster.close();
      teams.close();
    },
  };
}

/** Resolves once the router takes calls. Until NATS is there, it waits. */
export const startRouter = (options: ServiceOptions = {}): Promise<Service> =>
  startService({ role: 'router', id: newId() }, options, assemble);
