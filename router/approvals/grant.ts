import type { Failure } from '../../contracts/answer.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import { type ApprovalRecord, type Records, stateOf, storeAway } from './records.js';
import { refusalBy } from './request.js';

/** An approval that one call may spend. It is spent only as a request leaves. */
export class Grant {
  state: 'unused' | 'tried' | 'spent' = 'unused';

  constructor(
    private readonly records: Records,
    readonly id: string,
    readonly approver: string | undefined,
    private readonly spender: string,
  ) {}

  async spend(deadline: number): Promise<Failure | undefined> {
    // By a later attempt, a call that is just like this one may have asked anew.
    if (this.state === 'spent') return undefined;
    this.state = 'tried';

    const spent = (it: ApprovalRecord): ApprovalRecord | undefined =>
      stateOf(it) === 'approved' ? { ...it, state: 'spent', spent_by: this.spender } : undefined;
    const stored = await this.records.change(this.id, spent, deadline);
    if (!stored.ok) return stored;

    const { record } = stored.data;
    if (!record) return storeAway();
    if (!this.#isMine(record)) return refusalBy(record);

    this.state = 'spent';
    return undefined;
  }

  async giveBack(): Promise<void> {
    if (this.state === 'unused') return;

    await this.records.change(this.id, (it) =>
      this.#isMine(it) ? { ...it, state: 'approved', spent_by: undefined } : undefined,
    );
  }

  #isMine({ approval_id, spent_by }: ApprovalRecord): boolean {
    return approval_id === this.id && spent_by === this.spender;
  }
}

export const GRANT = new Attachment<Grant>();

/** The approval that this very call runs under, if it needed one. */
export function approvalOf(call: Call) {
  const grant = GRANT.of(call);
  return grant && { approval_id: grant.id, approver: grant.approver };
}
