import type { Answer } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import { MAX_PROGRESS_BYTES } from '../../contracts/limits.js';
import type { Approval } from '../../contracts/messages/approval.js';
import type { Progress } from '../../contracts/messages/job.js';
import { steadyNow } from '../../util/clock.js';
import { jsonFlaw, jsonSize } from '../../util/json.js';
import type { Approvals } from '../approvals/approvals.js';
import { withSnapshot } from '../context/snapshot.js';
import { answerOf, type EndedCall } from '../pipeline/answer.js';
import { callWith } from '../pipeline/call.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { readCall } from '../pipeline/read-call.js';
import { isUntouched } from '../pipeline/result.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Resolver } from '../registry/resolver.js';
import { withSecrets } from '../secrets/secrets.js';
import type { Teams } from '../teams/teams.js';
import type { JobLink } from './job-link.js';
import { changed, type JobItem, type JobRecord } from './job-record.js';
import type { Jobs } from './jobs.js';
import { Lane } from './lane.js';
import { nextStep } from './next-step.js';

/** No longer than an idempotency key lasts, since that is what keeps a job from starting twice. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

/** A workflow that still waits this long before that is cancelled, so that its steps are undone. */
const UNDOING_MS = 60 * 60 * 1000;

/** How often a running job's progress is stored, and its record is checked for a cancellation. */
const SYNC_MS = 500;

interface Start {
  /** An earlier run of the job may have reached a runner. */
  resent: boolean;
}

const isNew = ({ state, cancelling, accepted_at }: JobRecord) =>
  state === 'queued' && !cancelling && steadyNow() - accepted_at <= LONGEST_WAIT_MS;

interface WorkerNeeds {
  jobs: Jobs;
  catalogue: Catalogue;
  teams: Teams;
  approvals: Approvals;
  invoke: Pipeline;
  resolver: Pick<Resolver, 'find' | 'findLive'>;
  abortCancelled(): void;
}

/** Carries out queued jobs. Any step may happen twice; the job's idempotency key makes that safe. */
export function jobWorker(services: WorkerNeeds) {
  const { jobs, catalogue, teams, approvals, invoke, resolver, abortCancelled } = services;
  const lanes = new Map<string, Lane>();

  const change = (id: string, fields: Partial<JobRecord>, when = (_record: JobRecord) => true) =>
    jobs.store.update(id, (it) =>
      it && it.state !== 'done' && when(it) ? changed(it, fields) : undefined,
    );

  async function run(
    { job_id, agent, user, owner, request, snapshot, bind, secrets }: JobItem,
    record: JobRecord,
    { resent }: Start,
  ): Promise<EndedCall> {
    let progress: Progress | undefined;
    let isCancelled = record.cancelling === true;

    const job: JobLink = {
      id: job_id,
      bind,
      report(latest) {
        if (!jsonFlaw(latest) && jsonSize(latest) <= MAX_PROGRESS_BYTES) progress = latest;
      },
      begin: async (version) =>
        version === record.version || (await change(job_id, { version })) !== undefined,
    };

    const timer = setInterval(async () => {
      const latest = progress;
      progress = undefined;

      const stored = await change(job_id, { progress: latest }, () => latest !== undefined);
      isCancelled ||= stored?.value?.cancelling === true;
      if (isCancelled) abortCancelled();
    }, SYNC_MS);

    const { version = request.version, approval_id = request.approval_id } = record;
    const data = { ...request, version, approval_id, resent };
    const rights = owner ? teams.ofOwner(owner) : teams.of({ agent, user });
    const read = readCall({ ok: true, data }, { agent, user }, rights);
    const call = callWith(withSecrets(read, secrets), { job, isCancelled: () => isCancelled });

    try {
      return await invoke(snapshot ? withSnapshot(call, snapshot) : call);
    } finally {
      clearInterval(timer);
    }
  }

  /** A deploy has replaced the version that a step asked about, so approving that would not help. */
  const isOutdated = ({ skill, version }: Approval, { request }: JobItem) =>
    skill !== request.skill &&
    !resolver.findLive({ skill, version }) &&
    resolver.findLive({ skill }) !== undefined;

  /** What a job that is not running still waits for. */
  async function obstacle(item: JobItem, record: JobRecord): Promise<string | undefined> {
    const { version = item.request.version, approval_id } = record;
    const approval = approval_id ? await approvals.get(approval_id) : undefined;

    if (approval?.ok && approval.data.state === 'pending' && !isOutdated(approval.data, item))
      return 'CONFIRMATION_REQUIRED';

    const wanted = { skill: item.request.skill, version };
    const { fallback, workflow } = resolver.find(wanted)?.manifest ?? {};
    // A workflow runs in the router, so one that has its version needs no runner of that version.
    const canRun = resolver.findLive(wanted) || fallback || (workflow && record.version);
    return canRun && !teams.lockout ? undefined : 'SKILL_UNAVAILABLE';
  }

  async function withdrawIfOutdated(approvalId: string, item: JobItem): Promise<void> {
    const found = await approvals.records.byId(approvalId);
    if (found.ok && found.data && isOutdated(found.data, item))
      await approvals.withdrawal.withdraw(found.data);
  }

  /** Resolves to whether the job has ended. */
  async function advance(item: JobItem): Promise<boolean> {
    const canRun = !teams.lockout && resolver.findLive(item.request) !== undefined;

    // Most jobs start with this write, and need no read. It names no version, since one on record
    // binds every later run, and this run may yet end before the job begins.
    const stored = await jobs.store.update(item.job_id, (it) =>
      canRun && it && isNew(it) ? changed(it, { state: 'running' }) : undefined,
    );
    const record = stored?.value;
    if (!record || record.state === 'done') return stored !== undefined;

    return stored.written ? carryOut(item, record, { resent: false }) : resume(item, record);
  }

  /** For a job that has waited, run or been cancelled, or that may have to wait. */
  async function resume(item: JobItem, known: JobRecord): Promise<boolean> {
    const { job_id } = item;
    const end = async (answer: Answer) => (await jobs.finish(job_id, answer)) !== undefined;
    const wasRunning = known.state === 'running';

    const age = steadyNow() - known.accepted_at;

    if (age > LONGEST_WAIT_MS) {
      return end(
        wasRunning || known.begun
          ? failure(
              'OUTCOME_UNKNOWN',
              known.begun
                ? 'The workflow did not end within a day. Its steps are being undone, and an operator can list those that remain.'
                : 'The job was under way, and nothing was heard of it for a day.',
            )
          : failure(
              'EXECUTION_TIMEOUT',
              `The job could not start within a day (${known.waiting_for ?? 'queued'}).`,
            ),
      );
    }
    const cancelling = known.cancelling || (known.begun && age > LONGEST_WAIT_MS - UNDOING_MS);
    if (cancelling && !wasRunning && !known.begun) return end(cancelled());

    const waiting_for = wasRunning || cancelling ? undefined : await obstacle(item, known);
    if (waiting_for) {
      if (waiting_for !== known.waiting_for)
        await change(job_id, { state: 'waiting', waiting_for }, (it) => it.state !== 'running');
      return false;
    }

    const started = await change(job_id, {
      state: 'running',
      waiting_for: undefined,
      ...(cancelling && { cancelling }),
    });
    if (!started?.written || !started.value) return false;

    return carryOut(item, started.value, { resent: wasRunning });
  }

  /** Runs a job that is on record as running, and stores what came of that. */
  async function carryOut(item: JobItem, record: JobRecord, start: Start): Promise<boolean> {
    const ended = await run(item, record, start);
    const step = nextStep(ended.result, record);
    if (step === 'end') return (await jobs.finish(item.job_id, answerOf(ended))) !== undefined;

    // A job that found no runner or no room has not begun, and may yet get another version.
    const { version: versionBefore, approval_id } = record;
    await change(
      item.job_id,
      isUntouched(ended.result) ? { ...step, version: versionBefore } : step,
    );

    if (approval_id && step.approval_id && step.approval_id !== approval_id)
      await withdrawIfOutdated(approval_id, item);
    return false;
  }

  return async (item: JobItem, deliveries: number): Promise<number | undefined> => {
    const { skill } = item.request;
    const lane = lanes.get(skill) ?? new Lane();
    lanes.set(skill, lane);

    const hasRoom = await lane.enter(catalogue.current(skill)?.manifest.max_concurrency);
    const hasEnded = hasRoom && (await advance(item).finally(() => lane.leave()));
    return hasEnded ? undefined : lane.pauseAfter(deliveries);
  };
}
