import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { AuditEnd, AuditStart } from '../../contracts/messages/audit.js';
import type { Logger } from '../../platform/logger.js';
import { randomHex } from '../../util/ids.js';
import { jsonSize } from '../../util/json.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import type { Bus } from '../connection/connection.js';
import { expecting } from '../jetstream/bucket.js';
import { until } from '../jetstream/store.js';
import { NoRoom } from '../storage/refusals.js';
import { append, type Message, type Room } from './append.js';
import { auditSubjects, ensureAuditStream, type StoredStart } from './stream.js';

const GROUP_SIZE = 256;

/** How long a start waits for a store that is away, and a stopping router for its last outcomes. */
const PATIENCE_MS = 5000;

/** Past this, outcomes that wait for the store do so without their output. */
const MOST_WAITING_BYTES = 64 * 2 ** 20;
/** Past this, a start that may have been stored is left to read as unknown. */
const MOST_WAITING = 10_000;

const away = () =>
  failure('SKILL_UNAVAILABLE', 'The audit record cannot be stored just now, so nothing was done.');

const startMessage = (value: StoredStart): Message => ({
  subject: auditSubjects.start,
  value,
  headers: `Nats-Msg-Id: ${value.id}\r\n`,
});

const withoutOutput = ({ output, ...end }: AuditEnd): AuditEnd =>
  output === undefined ? end : { ...end, output_cut: end.output_cut ?? jsonSize(output) };

/** A record whose start is stored. */
export interface OpenRecord {
  readonly id: string;
  readonly group: string;
  readonly agent: string | undefined;
}

/** Writes the audit record. A start is stored before anything happens, and an outcome in the background. */
export class AuditLog {
  readonly #waiting = new Set<Promise<void>>();
  #waitingBytes = 0;
  #group = { name: '', size: GROUP_SIZE };
  #isClosed = false;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
  ) {}

  open(): Promise<unknown> {
    return ensureAuditStream(this.bus);
  }

  /** Whatever the record is about must not take place if this fails. */
  async begin(start: AuditStart, room: Room, deadline: number): Promise<OpenRecord | Failure> {
    const record = { id: start.id, group: this.#nextGroup(), agent: room.agent };
    const message = startMessage({ ...start, group: record.group });
    let mayBeStored = false;

    const result = await until(Math.min(deadline, performance.now() + PATIENCE_MS), async () => {
      if (!this.bus.connected) return undefined;

      try {
        await append(this.bus, message, room);
        return record;
      } catch (error) {
        if (error instanceof NoRoom) return error.failure;
        mayBeStored = true;
        return undefined;
      }
    });
    if (result === record) return record;

    const failed = result && 'error' in result ? result : away();
    if (mayBeStored && this.#waiting.size < MOST_WAITING)
      this.end(record, { outcome: 'failed', effect: 'none', error_code: failed.error.code });
    return failed;
  }

  end({ id, group, agent }: OpenRecord, end: AuditEnd): void {
    const headers = `Nats-Msg-Id: ${id}.end\r\n`;
    this.#deliver(id, end, agent, (it) => ({
      subject: auditSubjects.end(group),
      value: { id, ...it },
      headers,
    }));
  }

  /** Adds an outcome that was learnt later. Only an operator's word replaces an earlier one. */
  resolve(id: string, end: AuditEnd, agent?: string): void {
    const headers = end.resolved === 'settled' ? '' : expecting(0);
    this.#deliver(id, end, agent, (it) => ({
      subject: auditSubjects.late(id),
      value: { id, ...it },
      headers,
    }));
  }

  /** Stores the record of something that has already ended, as soon as there is room for it. */
  addLater(start: AuditStart, end: AuditEnd): void {
    this.#deliver(start.id, end, undefined, (it) => startMessage({ ...start, ...it }));
  }

  /** Makes one try at storing the record of something that has already ended. */
  addIfPossible(start: AuditStart, end: AuditEnd, room: Room): void {
    this.#track(append(this.bus, startMessage({ ...start, ...end }), room).catch(() => {}));
  }

  async close(): Promise<void> {
    await waitAtMost(Promise.all(this.#waiting), PATIENCE_MS);

    this.#isClosed = true;
    await Promise.all(this.#waiting);
  }

  #nextGroup(): string {
    if (this.#group.size === GROUP_SIZE) this.#group = { name: randomHex().slice(0, 12), size: 0 };

    this.#group.size++;
    return this.#group.name;
  }

  #track(writing: Promise<void>): void {
    const tracked = writing.finally(() => this.#waiting.delete(tracked));
    this.#waiting.add(tracked);
  }

  /** Tries until the outcome is stored or the router stops. An output that finds no room is left out. */
  #deliver(
    id: string,
    whole: AuditEnd,
    agent: string | undefined,
    messageOf: (end: AuditEnd) => Message,
  ): void {
    let end = this.#waitingBytes < MOST_WAITING_BYTES ? whole : withoutOutput(whole);
    const bytes = jsonSize(end);
    this.#waitingBytes += bytes;

    const writing = until(Infinity, async () => {
      if (this.#isClosed) return 'lost';
      if (!this.bus.connected) return undefined;

      try {
        const level = agent !== undefined && end.output !== undefined ? 'large' : undefined;
        await append(this.bus, messageOf(end), { agent, level });
        return 'stored';
      } catch (error) {
        if (error instanceof NoRoom) end = withoutOutput(end);
        return undefined;
      }
    });

    this.#track(
      writing.then((result) => {
        this.#waitingBytes -= bytes;
        if (result === 'stored') return;

        const { outcome, effect, error_code } = end;
        this.log.error({ id, outcome, effect, error_code }, 'audit_outcome_lost');
      }),
    );
  }
}
