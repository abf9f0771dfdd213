import type { AuditLog } from '../../bus/audit/log.js';
import { READING_OPS } from '../../bus/subjects.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { ApprovalRequest } from '../../contracts/messages/approval.js';
import type { AuditEnd, AuditStart } from '../../contracts/messages/audit.js';
import { isSkillName, TOKEN } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import type { Logger } from '../../platform/logger.js';
import { newId } from '../../util/ids.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import type { Approvals } from '../approvals/approvals.js';
import type { MessageLimit } from '../pipeline/answer.js';
import type { Settings } from '../settings.js';
import { answerOnRecord, requestOnRecord, settingsOnRecord } from './change-values.js';
import { fitted } from './values.js';

/** Some ops read or change as their body's `op` says. These are the ones that read. */
const READING_ACTIONS = [
  'effects.list',
  'effects.get',
  'credential.list',
  'credential.sealing_key',
];
const OPS_WITH_ACTIONS = READING_ACTIONS.map((it) => it.split('.')[0]);

/** To these, `SKILL_UNAVAILABLE` means that a version has no runner. They throw if their store is away. */
const NEED_A_RUNNER = ['promote', 'shadow', 'canary', 'rollback'];

/** A store that did not answer in time may still have made the write. */
const isInDoubt = ({ action = '' }: AuditStart, { error: { code } }: Failure) =>
  code === 'SKILL_UNAVAILABLE' && !NEED_A_RUNNER.includes(action);

const ROOM_SETTING = /^(audit|storage)\b/;

const readApprovalRequest = reader(ApprovalRequest, 'the request');

interface ChangeNeeds {
  auditLog: AuditLog;
  approvals: Pick<Approvals, 'records'>;
  settings: Settings;
  limits: MessageLimit;
  log: Logger;
}

/** A request of an operator or an approver. `carryOut` throws only if nobody knows how far it got. */
export interface Order {
  sender: string;
  body: unknown;
  deadline: number;
  carryOut(): Promise<Outcome | undefined>;
}

const ifToken = (value: unknown) =>
  typeof value === 'string' && TOKEN.test(value) ? value : undefined;

/** The fields of a request by which its record can be found. */
function subjectOf({ skill, agent, user, key_id }: JsonObject): Partial<AuditStart> {
  return {
    skill: typeof skill === 'string' && isSkillName(skill) ? skill : undefined,
    agent: ifToken(agent),
    user: typeof user === 'string' ? clip(user, 256) : undefined,
    key_id: ifToken(key_id),
  };
}

/** Puts operators' changes and approvers' decisions on record before they are made, and their outcomes after. */
export function changeRecorder({ auditLog, approvals, settings, limits, log }: ChangeNeeds) {
  function endOf(start: AuditStart, outcome: Outcome | undefined): AuditEnd {
    if (outcome && !outcome.ok) {
      const error_code = outcome.error.code;
      return { outcome: isInDoubt(start, outcome) ? 'unknown' : 'failed', error_code };
    }
    if (start.kind === 'decision') return { outcome: 'ok' };

    const [output, output_cut] = fitted(answerOnRecord(outcome?.data), limits);
    return { outcome: 'ok', output, output_cut };
  }

  /** A full store must not refuse the change that makes room in it, so that one is recorded afterwards. */
  async function makeRoom(start: AuditStart, { carryOut }: Order) {
    log.warn({ id: start.id, operator: start.operator, input: start.input }, 'audit_postponed');

    const outcome = await carryOut();
    if (outcome?.ok) auditLog.addLater(start, endOf(start, outcome));
    return outcome;
  }

  async function ofOperator(op: string, order: Order): Promise<Outcome | undefined> {
    const fields = isObject(order.body) ? order.body : {};
    const action = OPS_WITH_ACTIONS.includes(op) ? `${op}.${ifToken(fields.op) ?? ''}` : op;
    if (READING_OPS.includes(op) || READING_ACTIONS.includes(action)) return order.carryOut();

    const asked =
      op === 'apply' ? settingsOnRecord(settings.current, order.body) : requestOnRecord(order.body);
    const [input, input_cut] = fitted(asked, limits);
    const start: AuditStart = {
      ...{ id: newId(), kind: 'change', action, operator: order.sender },
      ...{ ...subjectOf(fields), input, input_cut },
    };

    // Operators may use the last of the store, which no call can take.
    const record = await auditLog.begin(start, {}, order.deadline);

    if ('error' in record) {
      const changed = op === 'apply' && asked ? Object.keys(asked) : [];
      const makesRoom = changed.length > 0 && changed.every((it) => ROOM_SETTING.test(it));
      return record.error.code === 'STORE_FULL' && makesRoom ? makeRoom(start, order) : record;
    }

    const outcome = await order.carryOut();
    auditLog.end(record, endOf(start, outcome));
    return outcome;
  }

  async function ofApprover(order: Order): Promise<Outcome | undefined> {
    const request = readApprovalRequest(order.body);
    if (!request.ok) return request;

    const { op: action, approval_id, reason } = request.data;
    if (action === 'list' || action === 'get' || !approval_id) return order.carryOut();

    const found = await approvals.records.byId(approval_id);
    if (!found.ok) return found;
    // It will be refused, and made-up ids must not fill the store.
    if (!found.data) return order.carryOut();

    const { agent, user, skill, version, trace_id, job_id } = found.data;
    const start: AuditStart = {
      ...{ id: newId(), kind: 'decision', action, approver: order.sender, approval_id },
      ...{ agent, user, skill, version, trace_id, job_id },
      input: reason === undefined ? undefined : { reason },
    };

    const record = await auditLog.begin(start, { level: 'large' }, order.deadline);
    if ('error' in record) return record;

    const outcome = await order.carryOut();
    auditLog.end(record, endOf(start, outcome));
    return outcome;
  }

  return { ofOperator, ofApprover };
}

export type ChangeRecorder = ReturnType<typeof changeRecorder>;
