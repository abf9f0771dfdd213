import { ensureEventStream } from '../bus/events/stream.js';
import { waitForJetStream } from '../bus/jetstream/prepare.js';
import type { ServiceContext } from '../bus/service.js';
import { checkSizes } from '../bus/storage/check-sizes.js';
import { FULL_AT, quotasOf } from '../bus/storage/quotas.js';
import { storeFull } from '../bus/storage/refusals.js';
import { type Refusal, storageOf } from '../bus/storage/storage.js';
import type { StoreName } from '../bus/storage/table.js';
import type { Outcome } from '../contracts/answer.js';
import { failure, messageOf } from '../contracts/errors.js';
import { readMeshConfig } from '../contracts/mesh-config.js';
import type { Emit } from '../contracts/messages/events.js';
import { counter, storeGauge } from '../platform/metrics.js';
import type { Settings } from './settings.js';

const CHECK_MS = 10_000;
/** The same trouble is logged once in this time, and shown by `/readyz` for as long. */
const TROUBLE_MS = 60_000;
const MOST_TROUBLES = 1000;

interface Trouble {
  text: string;
  toldAt: number;
  seenAt: number;
}

const unmeasured = (error: unknown) =>
  `The room in JetStream cannot be measured: ${messageOf(error)}.`;

/** Holds the stores to mesh.yaml, and lets operators see which are short of room. */
export async function watchStorage(service: ServiceContext, settings: Settings, emit: Emit) {
  const { bus, log, metrics } = service;
  const storage = storageOf(bus);
  const troubles = new Map<string, Trouble>();
  let unresized = new Set<StoreName>();
  let checking: Promise<void> = Promise.resolve();

  const refusals = counter(
    metrics,
    'skill_store_refusals_total',
    'Writes that found a store full, or their agent over its quota.',
    ['store', 'code'],
  );
  storeGauge(metrics, 'skill_store_bytes', 'What a store holds.', () =>
    [...storage.streams].map(([store, { state }]) => [store, state.bytes]),
  );
  storeGauge(metrics, 'skill_store_limit_bytes', 'The most that a store may hold.', () =>
    [...storage.streams.keys()].map((store) => [store, storage.limitOf(store)]),
  );

  function tell({ store, agent, failure: { error } }: Refusal): void {
    const spender = error.code === 'STORE_FULL' ? undefined : agent;
    const text = spender ? `${spender} has spent its quota of ${store}` : `${store} is full`;
    const [known, now] = [troubles.get(text), performance.now()];

    if (known) known.seenAt = now;
    if (known ? now - known.toldAt < TROUBLE_MS : troubles.size >= MOST_TROUBLES) return;
    troubles.set(text, { text, toldAt: now, seenAt: now });

    if (spender) {
      log.warn({ store, agent, cause: error.message }, 'quota_exceeded');
      emit({ type: 'quota.exceeded', store, agent: spender });
    } else {
      log.error({ store, cause: error.message }, 'store_full');
      emit({ type: 'store.full', store });
    }
  }

  storage.onRefusal = (refusal) => {
    refusals.inc({ store: refusal.store, code: refusal.failure.error.code });
    tell(refusal);
  };

  async function check(): Promise<void> {
    const errors = await storage.resize();

    for (const [store, error] of errors) {
      if (!unresized.has(store)) log.warn({ store, cause: messageOf(error) }, 'store_not_resized');
    }
    unresized = new Set(errors.keys());

    // The events make room by dropping their oldest.
    for (const [store, { state }] of storage.streams) {
      if (store !== 'skillmesh_events' && state.bytes > storage.limitOf(store) * FULL_AT)
        tell({ store, failure: storeFull(store) });
    }
    for (const [key, { seenAt }] of troubles)
      if (performance.now() - seenAt > TROUBLE_MS) troubles.delete(key);
  }

  // If JetStream is away, others say so, and the next check makes up for this one.
  function checkInTurn(): Promise<void> {
    checking = checking.then(() => (bus.connected ? check() : undefined)).catch(() => {});
    return checking;
  }

  settings.follow((config) => {
    storage.settings = config;
    void checkInTurn();
  });
  await checking;
  await waitForJetStream(service, () => ensureEventStream(bus));

  const timer = setTimeout(() => checkInTurn().then(() => timer.refresh()), CHECK_MS).unref();

  return {
    troubles: () => [...troubles.values()].map(({ text }) => text),

    /** Applies a mesh.yaml unless it asks for room that is not there, and waits for its limits. */
    async apply<Applied>(body: unknown, apply: () => Promise<Outcome<Applied>>) {
      const config = readMeshConfig(body);
      const objection = config.ok && (await checkSizes(bus, config.data).catch(unmeasured));
      if (objection) return failure('REQUEST_INVALID', objection);

      const applied = await apply();
      await checking;
      return applied;
    },

    async close(): Promise<void> {
      clearTimeout(timer);
      await quotasOf(bus).report();
    },
  };
}
