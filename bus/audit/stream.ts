import { DiscardPolicy } from '@nats-io/jetstream';
import type { AuditEnd, AuditStart } from '../../contracts/messages/audit.js';
import type { Bus } from '../connection/connection.js';
import { storageOf } from '../storage/storage.js';
import { subjects } from '../subjects.js';

export const AUDIT = 'skillmesh_audit';

/**
 * A record is up to three messages: its start, its end, and an outcome that was learnt later.
 * The server keeps each subject in memory, so ends share theirs with a few hundred others of their
 * group. A reader can still find an end, or see that there is none, without reading on to the last message.
 */
export const auditSubjects = {
  all: subjects.audit('>'),
  start: subjects.audit('start'),
  end: (group: string) => subjects.audit(`end.${group}`),
  late: (id: string) => subjects.audit(`late.${id}`),
};

/** Without a group, it has its outcome already. */
export type StoredStart = AuditStart & ({ group: string } | ({ group?: undefined } & AuditEnd));
export type StoredEnd = AuditEnd & { id: string };

/** When it is full it refuses new records, so nothing can push the old ones out. */
export const ensureAuditStream = (bus: Bus) =>
  storageOf(bus).open(AUDIT, { subjects: [auditSubjects.all], discard: DiscardPolicy.New });
