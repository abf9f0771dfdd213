import type { AuditEnd, AuditPage, AuditRecord } from '../../contracts/messages/audit.js';
import { jsonSize } from '../../util/json.js';
import { parseJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { requestsOf, type StoredMessage } from '../jetstream/requests.js';
import { keptSince, seek } from './seek.js';
import {
  AUDIT,
  auditSubjects,
  ensureAuditStream,
  type StoredEnd,
  type StoredStart,
} from './stream.js';

const READS_AT_ONCE = 64;

/** A page ends at whichever of these comes first. */
const MOST_READ = 4096;
const MOST_READ_BYTES = 16 * 2 ** 20;
const MOST_PAGE_BYTES = 2 ** 20;

export interface Selection {
  since: number;
  until: number;
  /** The sequence number at which the last page ended. */
  cursor: number | undefined;
  /** Asked before the outcome is known, so that none is looked up in vain. */
  wantsStart(start: StoredStart): boolean;
  wants(record: AuditRecord): boolean;
}

interface Row {
  seq: number;
  time: string;
  start: StoredStart;
  end?: AuditEnd & { ended_at: string };
}

const timeOf = ({ time }: StoredMessage) => new Date(time).toISOString();

function endIn(message: StoredMessage) {
  const { id, ...end } = parseJson<StoredEnd>(message.body.toString());
  return { id, end: { ended_at: timeOf(message), ...end } };
}

/** Reads one page. It makes no consumer, so any router can give the next. */
class PageReader {
  readonly #rows = new Map<string, Row>();
  /** Where the search for each group's ends goes on. Null once they have all been read. */
  readonly #searched = new Map<string, number | null>();

  constructor(
    private readonly bus: Bus,
    private readonly selection: Selection,
    /** The first message that has not been read. */
    private next: number,
  ) {}

  async read(lastSeq: number): Promise<Omit<AuditPage, 'kept_since'>> {
    const hasMore = await this.#scan(lastSeq);
    const records: AuditRecord[] = [];
    let room = this.#room;

    for (const row of this.#rows.values()) {
      const record = await this.#join(row);
      if (!this.selection.wants(record)) continue;

      room -= jsonSize(record);
      if (room < 0 && records.length > 0) return { records, cursor: `${row.seq}` };
      records.push(record);
    }
    return { records, cursor: hasMore ? `${this.next}` : undefined };
  }

  get #room(): number {
    return Math.min(this.bus.maxPayload / 2, MOST_PAGE_BYTES);
  }

  #get(which: { seq: number; next_by_subj?: string } | { last_by_subj: string }) {
    return requestsOf(this.bus).getMessage(AUDIT, which);
  }

  /** Gathers the wanted starts, and the ends that lie among them. False if the period has no more. */
  async #scan(lastSeq: number): Promise<boolean> {
    const { since, until, wantsStart } = this.selection;
    const stopAt = this.next + MOST_READ;
    let [readBytes, rowBytes] = [0, 0];

    while (this.next <= lastSeq) {
      if (this.next >= stopAt || readBytes > MOST_READ_BYTES || rowBytes > this.#room / 2)
        return true;

      const length = Math.min(READS_AT_ONCE, lastSeq - this.next + 1);
      const reading = Array.from({ length }, (_, at) => this.#get({ seq: this.next + at }));

      for (const message of await Promise.all(reading)) {
        if (message && Date.parse(message.time) >= until) return false;

        this.next++;
        readBytes += message?.body.length ?? 0;
        if (message?.subject !== auditSubjects.start) {
          if (message?.subject.startsWith(auditSubjects.end(''))) this.#noteEnd(message);
          continue;
        }

        const start = parseJson<StoredStart>(message.body.toString());
        if (Date.parse(message.time) < since || !wantsStart(start)) continue;

        this.#rows.set(start.id, { seq: message.seq, time: timeOf(message), start });
        rowBytes += message.body.length;
      }
    }
    return false;
  }

  #noteEnd(message: StoredMessage): void {
    const { id, end } = endIn(message);
    const row = this.#rows.get(id);
    if (row) row.end ??= end;
  }

  async #findEnd(row: Row, group: string): Promise<void> {
    while (!row.end && this.#searched.get(group) !== null) {
      const seq = this.#searched.get(group) ?? this.next;
      const message = await this.#get({ seq, next_by_subj: auditSubjects.end(group) });

      this.#searched.set(group, message ? message.seq + 1 : null);
      if (message) this.#noteEnd(message);
    }
  }

  /** Only a call under an idempotency key can be recovered or settled. */
  async #lateEnd({ start, end }: Row): Promise<Row['end']> {
    if (!start.key_id || end?.outcome === 'ok' || end?.effect === 'none') return undefined;

    const message = await this.#get({ last_by_subj: auditSubjects.late(start.id) });
    const late = message && endIn(message).end;
    return late?.resolved === 'settled' || end?.outcome !== 'failed' ? late : undefined;
  }

  async #join(row: Row): Promise<AuditRecord> {
    const { group, ...start } = row.start;
    if (group) await this.#findEnd(row, group);

    const end = group ? ((await this.#lateEnd(row)) ?? row.end) : undefined;
    return { time: row.time, outcome: 'unknown', ...start, ...end };
  }
}

/** Throws if the store is away. */
export async function readAudit(bus: Bus, selection: Selection): Promise<AuditPage> {
  const info = await ensureAuditStream(bus);
  const { first_seq, last_seq } = info.state;
  const from = selection.cursor ?? (await seek(bus, info, selection.since));

  const page = await new PageReader(bus, selection, Math.max(from, first_seq, 1)).read(last_seq);
  return { ...page, kept_since: keptSince(info) };
}
