import type { Outcome } from '../../contracts/answer.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { JobRecord } from '../jobs/job-record.js';
import type { Jobs } from '../jobs/jobs.js';
import { type ApprovalRecord, isJobsOwn, isOpen, type Records, storeAway } from './records.js';

/** With any other result, a skill may have passed its nested call's request on to the agent. */
const GIVEN_UP = [
  'CANCELLED',
  'EXECUTION_TIMEOUT',
  'OUTCOME_UNKNOWN',
  'SKILL_DISABLED',
  'APPROVAL_DENIED',
  'APPROVAL_EXPIRED',
];

function isAbandoned(record: ApprovalRecord, job: JobRecord | undefined): boolean {
  if (!job) return true;
  if (job.state !== 'done') return Boolean(job.cancelling && !record.after_cancel);

  const hasGivenUp = job.result?.ok === false && GIVEN_UP.includes(job.result.error.code);
  return job.cancelling || hasGivenUp || isJobsOwn(record);
}

/**
 * Withdraws the requests that their jobs no longer wait for. Every use of a request looks at its
 * job first, so none stays open because a router died between ending the job and withdrawing it.
 */
export class Withdrawal {
  constructor(
    private readonly records: Records,
    private readonly jobs: Pick<Jobs, 'store'>,
    private readonly emit: Emit,
  ) {}

  /** The request as it stands once its job has been looked at. */
  async review(record: ApprovalRecord, deadline = 0): Promise<Outcome<ApprovalRecord>> {
    if (!record.job_id || !isOpen(record)) return { ok: true, data: record };

    const job = await this.jobs.store.get(record.job_id, deadline);
    if (!job) return storeAway();

    const data = isAbandoned(record, job.value) ? await this.withdraw(record, deadline) : record;
    return { ok: true, data };
  }

  /** For a job that is cancelled or has ended. It may have waited for a request that names no job. */
  async afterStop(job: JobRecord): Promise<void> {
    const found = job.approval_id ? await this.records.byId(job.approval_id) : undefined;
    const record = found?.ok ? found.data : undefined;

    const isCallers = record?.agent === job.agent && record.user === job.user;
    if (isCallers && isAbandoned(record, job)) await this.withdraw(record);
  }

  /** Gives the request as it then stands, which is unchanged if it was spent or denied first. */
  async withdraw(record: ApprovalRecord, deadline = 0): Promise<ApprovalRecord> {
    if (!isOpen(record)) return record;

    const { approval_id, trace_id, agent, user, skill } = record;
    const withdrawn = (it: ApprovalRecord) => ({ ...it, state: 'withdrawn' }) as const;
    const changed = await this.records.change(
      approval_id,
      (it) => (isOpen(it) ? withdrawn(it) : undefined),
      deadline,
    );

    if (changed.ok && changed.data.written)
      this.emit({ type: 'approval.withdrawn', approval_id, trace_id, agent, user, skill });

    // It counts as withdrawn even if the store had no room to say so.
    const now = changed.ok ? changed.data.record : undefined;
    return now?.approval_id === approval_id ? now : withdrawn(record);
  }
}
