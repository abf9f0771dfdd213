import { readAudit, type Selection } from '../../bus/audit/reader.js';
import type { Bus } from '../../bus/connection/connection.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { type AuditPage, AuditQuery } from '../../contracts/messages/audit.js';
import { reader } from '../../contracts/schema/reader.js';
import { scopeTest } from '../teams/rights.js';

/** Reading takes the router's time, which calls need more. */
const MOST_AT_ONCE = 4;

const EXACT = ['kind', 'user', 'agent', 'approver', 'operator'] as const;

const readQuery = reader(AuditQuery, 'the request');

function selectionOf(query: AuditQuery): Selection {
  const { since, until, cursor, skill, outcome } = query;
  const fits = skill === undefined ? undefined : scopeTest({ skills: [skill] });

  return {
    since: since ? Date.parse(since) : 0,
    until: until ? Date.parse(until) : Infinity,
    cursor: cursor ? Number(cursor) : undefined,

    wantsStart: (start) =>
      EXACT.every((field) => query[field] === undefined || query[field] === start[field]) &&
      (!fits || (start.skill !== undefined && fits({ name: start.skill, tags: [] }))),
    wants: (record) => outcome === undefined || record.outcome === outcome,
  };
}

/** Answers `skill.admin.audit`. Operators have no right to the store itself. */
export function auditSearch(bus: Bus) {
  let open = 0;

  return async (body: unknown): Promise<Outcome<AuditPage>> => {
    const query = readQuery(body);
    if (!query.ok) return query;

    const selection = selectionOf(query.data);
    if (Number.isNaN(selection.since) || Number.isNaN(selection.until))
      return failure('REQUEST_INVALID', 'Expected a time such as 2025-03-01T09:00:00Z.');
    if (open >= MOST_AT_ONCE)
      return failure('OVERLOADED', 'Too many others are reading the audit record.');

    open++;
    try {
      return { ok: true, data: await readAudit(bus, selection) };
    } catch (error) {
      return failure('SKILL_UNAVAILABLE', `The audit record cannot be read: ${messageOf(error)}`);
    } finally {
      open--;
    }
  };
}
