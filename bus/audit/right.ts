import { createInbox } from '@nats-io/transport-node';
import { SetupError } from '../../contracts/errors.js';
import type { Bus } from '../connection/connection.js';
import { HeaderText } from '../jetstream/header-text.js';
import { STORE_TIMEOUT_MS } from '../jetstream/streams.js';
import { isDenial } from '../messaging/messages.js';
import { inboxes } from '../subjects.js';
import { auditSubjects } from './stream.js';

/** A router that cannot write the record would take its share of all operations and changes, and refuse them. */
export async function checkAuditRight(bus: Bus): Promise<void> {
  try {
    await bus.nats.request(auditSubjects.start, '', {
      // With this header no stream stores it.
      headers: new HeaderText('Nats-Expected-Stream: none\r\n'),
      ...{ noMux: true, reply: createInbox(inboxes.router), timeout: STORE_TIMEOUT_MS },
    });
  } catch (error) {
    if (!isDenial(error)) return;

    throw new SetupError(
      `These credentials have no right to publish to ${auditSubjects.all}, which a router needs for the audit record. Run "skillmesh auth init" again and restart the server, or add that right to a user of your own.`,
    );
  }
}
