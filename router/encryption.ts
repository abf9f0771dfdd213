import { waitForJetStream } from '../bus/jetstream/prepare.js';
import { sealingOf } from '../bus/jetstream/sealing.js';
import { checkKeys } from '../bus/secrets/key-check.js';
import { answerRollCalls } from '../bus/secrets/roll-call.js';
import type { ServiceContext } from '../bus/service.js';
import type { StoreName } from '../bus/storage/table.js';

/** An unreadable entry is tried again and again, and is logged once in this time for each store. */
const QUIET_MS = 60_000;

/** Refuses to start without a key that the stores need, and says whether they are encrypted. */
export async function checkEncryption(service: ServiceContext): Promise<void> {
  const { bus, log } = service;

  const refusal = await waitForJetStream(service, () => checkKeys(bus));
  if (refusal) throw refusal;
  answerRollCalls(bus);

  if (bus.keyring) log.info({ key_id: bus.keyring.firstId }, 'stores_encrypted');
  else {
    const cause = 'User zones, and the tokens that are bound from them, are stored in the clear.';
    const remedy = 'Give every router --secret-key-file or SKILLMESH_SECRET_KEY.';
    log.warn({ cause, remedy }, 'stores_not_encrypted');
  }

  // Another router may bring in a key while this one runs.
  const loggedAt = new Map<StoreName, number>();
  sealingOf(bus).onUnreadable = ({ store, message }) => {
    if (performance.now() - (loggedAt.get(store) ?? -Infinity) < QUIET_MS) return;

    loggedAt.set(store, performance.now());
    log.error({ store, cause: message }, 'entry_unreadable');
  };
}
