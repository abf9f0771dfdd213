import type { Bus } from '../../bus/connection/connection.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  type Approval,
  ApprovalRequest,
  type Decision,
  DecisionRequest,
  type PendingApprovals,
} from '../../contracts/messages/approval.js';
import type { Emit } from '../../contracts/messages/events.js';
import { belongsTo, type Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { jsonSize } from '../../util/json.js';
import type { Jobs } from '../jobs/jobs.js';
import { ensureInTime } from '../lateness/late-requests.js';
import { longPoll } from '../long-poll.js';
import { withMaskedMembers } from '../secrets/for-approvers.js';
import type { Approvers, Remit } from './approvers.js';
import { type ApprovalRecord, type Found, Records, stateOf, storeAway } from './records.js';
import { Withdrawal } from './withdrawal.js';

const MOST_LISTED = 200;

const readRequest = reader(ApprovalRequest, 'the request');
const readDecision = reader(DecisionRequest, 'the request');

const noSuch = (id: string) =>
  failure('APPROVAL_EXPIRED', `There is no approval ${id}, or no longer.`);

const notCovered = ({ approver }: Remit) =>
  failure('FORBIDDEN', `mesh.yaml does not let ${approver} decide this call.`);

const ownCall = ({ approver }: Remit) =>
  failure('FORBIDDEN', `This call was made for ${approver}, and nobody approves their own call.`, {
    suggestion: 'Ask another approver.',
  });

function shown(record: ApprovalRecord): Approval {
  const { trace_id, binding, agent_summary, masked, after_cancel, spent_by, ...approval } = record;
  const decision = record.state === 'denied' ? 'denied' : 'approved';

  return {
    ...withMaskedMembers(approval, masked),
    state: stateOf(record),
    ...(record.approver && { decision }),
  };
}

/** Lets approvers list and decide requests for approval, and agents wait for the decision. */
export class Approvals {
  readonly records: Records;
  readonly withdrawal: Withdrawal;

  constructor(
    private readonly bus: Bus,
    private readonly emit: Emit,
    jobs: Pick<Jobs, 'store' | 'onStop'>,
    private readonly approvers: Approvers,
  ) {
    this.records = new Records(bus);
    this.withdrawal = new Withdrawal(this.records, jobs, emit);
    jobs.onStop = (job) => this.withdrawal.afterStop(job);
  }

  async get(id: string): Promise<Outcome<Approval>> {
    const found = await this.#review(id, await this.records.byId(id));
    return found.ok ? { ok: true, data: shown(found.data) } : found;
  }

  async forApprover(
    body: unknown,
    approver: string,
    deadline: number,
  ): Promise<Outcome<Approval | PendingApprovals>> {
    const request = readRequest(body);
    if (!request.ok) return request;

    const remit = this.approvers.remitOf(approver);
    if ('error' in remit) return remit;

    const { op, approval_id, reason } = request.data;
    if (op === 'list') return this.#pending(remit).catch(storeAway);
    if (!approval_id) return failure('REQUEST_INVALID', 'approval_id: missing');

    const found = await this.#review(approval_id, await this.records.byId(approval_id));
    if (!found.ok) return found;

    const record = found.data;
    if (!remit.covers(record)) return notCovered(remit);
    if (op === 'get') return { ok: true, data: shown(record) };
    if (op === 'approve' && remit.isOwn(record)) return ownCall(remit);

    const state = op === 'approve' ? 'approved' : 'denied';
    return this.#decide(record, state, { approver, reason }, deadline);
  }

  /** Holds the request for a while if nobody has decided yet. */
  async forAgent(body: unknown, who: Principal): Promise<Outcome<Decision>> {
    const request = readDecision(body);
    if (!request.ok) return request;

    const { approval_id, timeout_ms } = request.data;
    return longPoll(
      (deadline) => this.records.watch(approval_id, deadline),
      (found) => this.#decision(approval_id, found, who),
      ({ state }) => state === 'pending',
      timeout_ms,
    );
  }

  async #review(id: string, found: Found): Promise<Outcome<ApprovalRecord>> {
    if (!found.ok) return found;
    return found.data ? this.withdrawal.review(found.data) : noSuch(id);
  }

  async #decision(approval_id: string, stored: Found, who: Principal): Promise<Outcome<Decision>> {
    const found = await this.#review(approval_id, stored);
    if (!found.ok) return found;
    if (!belongsTo(found.data, who)) return noSuch(approval_id);

    const { state, approver, reason } = shown(found.data);
    return { ok: true, data: { approval_id, state, approver, reason } };
  }

  async #pending(remit: Remit): Promise<Outcome<PendingApprovals>> {
    const approvals: Approval[] = [];
    let bytes = 0;

    for await (const record of this.records.pending()) {
      if (!remit.covers(record)) continue;

      const reviewed = await this.withdrawal.review(record);
      if (!reviewed.ok) return reviewed;
      if (stateOf(reviewed.data) !== 'pending') continue;

      bytes += jsonSize(record);
      const isFull =
        approvals.length === MOST_LISTED ||
        (approvals.length > 0 && bytes > this.bus.maxPayload / 2);
      if (isFull) return { ok: true, data: { approvals, more: true } };
      approvals.push(shown(record));
    }
    return { ok: true, data: { approvals, more: false } };
  }

  async #decide(
    found: ApprovalRecord,
    state: 'approved' | 'denied',
    { approver, reason }: { approver: string; reason?: string },
    deadline: number,
  ): Promise<Outcome<Approval>> {
    // An approval can be taken back until it is spent.
    const mayChange = (it: ApprovalRecord) =>
      stateOf(it) === 'pending' || (stateOf(it) === 'approved' && state === 'denied');

    const id = found.approval_id;
    let record = found;

    if (mayChange(record)) {
      ensureInTime(deadline);
      if (state === 'denied') await this.records.noteDenied(record);

      const decide = (it: ApprovalRecord) => {
        ensureInTime(deadline);
        return mayChange(it) ? { ...it, state, approver, reason } : undefined;
      };
      const changed = await this.records.change(id, decide);
      if (!changed.ok) return changed;
      if (changed.data.record?.approval_id !== id) return noSuch(id);

      record = changed.data.record;
      const { trace_id, agent, user, skill } = record;
      if (changed.data.written)
        this.emit({
          type: `approval.${state}`,
          approval_id: id,
          trace_id,
          agent,
          user,
          skill,
          approver,
        });
    }

    const now = stateOf(record);
    if (now === state) return { ok: true, data: shown(record) };

    const isGone = now === 'expired' || now === 'withdrawn';
    const code = isGone ? 'APPROVAL_EXPIRED' : 'REQUEST_INVALID';
    return failure(code, `That approval is already ${now}.`);
  }
}
