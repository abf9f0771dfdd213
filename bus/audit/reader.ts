import type { AuditEnd, AuditPage, AuditRecord } from '../../contracts/messages/audit.js';
import { isObject, jsonSize } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { type AuditMessage, auditMessage, messagesFrom } from './scan.js';
import { keptSince, seek } from './seek.js';
import { auditSubjects, ensureAuditStream, type StoredEnd, type StoredStart } from './stream.js';

/** A page ends at whichever of these comes first. */
const MOST_READ = 8192;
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

/** Undefined for a message that no router wrote, so that it cannot stop a reader. */
function valueIn<Value extends { id: string }>({ text }: AuditMessage): Value | undefined {
  const value = tryParseJson(text);
  return isObject(value) && typeof value.id === 'string' ? (value as Value) : undefined;
}

const outcomeIn = (start: StoredStart) => ('outcome' in start ? start.outcome : 'unknown');

function endIn(message: AuditMessage) {
  const value = valueIn<StoredEnd>(message);
  return value && { ended_at: message.time.toISOString(), ...value };
}

/** Reads one page. Nothing is kept between pages, so any router can give the next. */
class PageReader {
  readonly #rows = new Map<string, Row>();
  /** Where the search for each group's ends goes on. Null once they have all been read. */
  readonly #searched = new Map<string, number | null>();

  constructor(
    private readonly bus: Bus,
    private readonly selection: Selection,
    /** The first message that has not been read. */
    private next: number,
    /** The last message when the page was asked for. */
    private readonly last: number,
  ) {}

  async read(): Promise<Omit<AuditPage, 'kept_since'>> {
    const hasMore = await this.#scan();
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

  /** Gathers the wanted starts, and the ends that lie among them. False if the period has no more. */
  async #scan(): Promise<boolean> {
    const { since, until, wantsStart } = this.selection;
    const stopAt = this.next + MOST_READ;
    let [readBytes, rowBytes] = [0, 0];

    for await (const message of messagesFrom(this.bus, this.next, this.last)) {
      const { seq, subject, time, text } = message;
      if (time.getTime() >= until) return false;

      this.next = seq;
      if (seq >= stopAt || readBytes > MOST_READ_BYTES || rowBytes > this.#room / 2) return true;

      this.next++;
      readBytes += text.length;
      if (subject.startsWith(auditSubjects.end(''))) this.#noteEnd(message);

      const start = subject === auditSubjects.start && valueIn<StoredStart>(message);
      if (!start || time.getTime() < since || !wantsStart(start)) continue;

      this.#rows.set(start.id, { seq, time: time.toISOString(), start });
      rowBytes += text.length;
    }
    return false;
  }

  #noteEnd(message: AuditMessage): void {
    const end = endIn(message);
    const row = end && this.#rows.get(end.id);
    if (row) row.end ??= end;
  }

  async #findEnd(row: Row, group: string): Promise<void> {
    while (!row.end && this.#searched.get(group) !== null) {
      const seq = this.#searched.get(group) ?? this.next;
      const message = await auditMessage(this.bus, { seq, next_by_subj: auditSubjects.end(group) });

      this.#searched.set(group, message ? message.seq + 1 : null);
      if (message) this.#noteEnd(message);
    }
  }

  /** Only a call under an idempotency key can be recovered or settled. */
  async #lateEnd({ start, end }: Row): Promise<Row['end']> {
    const isFinal = end?.outcome === 'ok' || (end?.outcome === 'failed' && end.effect === 'none');
    if (!start.key_id || isFinal) return undefined;

    const message = await auditMessage(this.bus, { last_by_subj: auditSubjects.late(start.id) });
    const late = message && endIn(message);
    return late?.resolved === 'settled' || end?.outcome !== 'failed' ? late : undefined;
  }

  async #join(row: Row): Promise<AuditRecord> {
    const { group, ...start } = row.start;
    if (group) await this.#findEnd(row, group);

    const end = group ? ((await this.#lateEnd(row)) ?? row.end) : undefined;
    return { time: row.time, ...start, ...(end ?? { outcome: outcomeIn(row.start) }) };
  }
}

/** Throws if the store is away. */
export async function readAudit(bus: Bus, selection: Selection): Promise<AuditPage> {
  const info = await ensureAuditStream(bus);
  const from = selection.cursor ?? (await seek(bus, info, selection.since));

  const page = await new PageReader(bus, selection, from, info.state.last_seq).read();
  return { ...page, kept_since: keptSince(info) };
}
