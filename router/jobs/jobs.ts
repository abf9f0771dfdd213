import type { Bus } from '../../bus/connection/connection.js';
import type { Stored } from '../../bus/jetstream/bucket.js';
import { Store } from '../../bus/jetstream/store.js';
import { WorkQueue } from '../../bus/jetstream/work-queue.js';
import { tooLarge } from '../../bus/messaging/messages.js';
import { resultNotKept } from '../../bus/storage/refusals.js';
import type { Answer, Outcome } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import { LONGEST_WAIT_MS } from '../../contracts/limits.js';
import type { Settlement } from '../../contracts/messages/admin.js';
import type { Emit } from '../../contracts/messages/events.js';
import { type Job, JobRequest } from '../../contracts/messages/job.js';
import { belongsTo, type Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { jsonSize } from '../../util/json.js';
import { longPoll } from '../long-poll.js';
import {
  changed,
  JOB_STORE,
  type JobItem,
  type JobRecord,
  RECORD_BYTES,
  STORING_MS,
  storeAway,
} from './job-record.js';

const readRequest = reader(JobRequest, 'the request');

function shown(
  stored: Stored<JobRecord> | undefined,
  job_id: string,
  who: Principal,
): Outcome<Job> {
  if (!stored) return storeAway();
  if (!stored.value || !belongsTo(stored.value, who))
    return failure('JOB_NOT_FOUND', `${who.user ? 'This user' : who.agent} has no job ${job_id}.`);

  const { skill, state, waiting_for, approval_id, progress, result } = stored.value;
  const { accepted_at, changed_at = accepted_at } = stored.value;
  const times = {
    created_at: new Date(accepted_at).toISOString(),
    updated_at: new Date(changed_at).toISOString(),
  };

  const data = { job_id, skill, state, ...times, waiting_for, approval_id, progress, result };
  return { ok: true, data };
}

/** Lets agents read, await and cancel jobs. The queue holds a job's input, and the store its state. */
export class Jobs {
  readonly store: Store<JobRecord>;
  readonly queue: WorkQueue<JobItem>;
  /** Told of each job that is cancelled or ends, before its agent is answered. */
  onStop: ((job: JobRecord) => Promise<void>) | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly emit: Emit,
  ) {
    this.store = new Store(bus, JOB_STORE);
    this.queue = new WorkQueue(bus);
  }

  /** Ends a job unless it has ended or `when` gives false. Undefined if the store is away. */
  async finish(id: string, answer: Answer, when = (_record: JobRecord) => true) {
    const [bytes, room] = [jsonSize(answer), this.bus.maxPayload - 2 * RECORD_BYTES];
    const result = bytes > room ? tooLarge('The job ran, but its result', bytes, room) : answer;
    const end = (result: Answer) => {
      const ending = {
        state: 'done',
        result,
        progress: undefined,
        waiting_for: undefined,
      } as const;
      return this.store.write(id, (it) =>
        it && it.state !== 'done' && when(it) ? changed(it, ending) : undefined,
      );
    };

    let ended = await end(result);
    if (ended && !ended.ok) ended = await end(resultNotKept(result));
    const stored = ended?.ok ? ended.data : undefined;

    if (stored?.written && stored.value) {
      await this.onStop?.(stored.value);

      const { trace_id, agent, user, skill } = stored.value;
      this.emit({
        type: 'job.done',
        job_id: id,
        trace_id,
        agent,
        user,
        skill,
        error_code: result.ok ? undefined : result.error.code,
      });
    }
    return stored;
  }

  /** Gives a job that has failed the result that an operator found, or frees its key for a new one. */
  async settle({ key_id, outcome, data = null }: Settlement): Promise<void> {
    function settled(job: JobRecord | undefined): JobRecord | null | undefined {
      if (!job?.result || job.result.ok) return undefined;

      const { error: _error, ...about } = job.result;
      const result = { ...about, ok: true, data } as Answer;
      return outcome === 'happened' ? changed(job, { result }) : null;
    }

    await this.store.update(key_id, settled, performance.now() + STORING_MS);
  }

  async forAgent(body: unknown, who: Principal): Promise<Outcome<Job>> {
    const request = readRequest(body);
    if (!request.ok) return request;

    const { op, job_id, timeout_ms } = request.data;
    if (op === 'cancel') await this.#cancel(job_id, who);

    const show = (stored: Stored<JobRecord> | undefined) => shown(stored, job_id, who);
    if (op !== 'wait') return show(await this.store.get(job_id));

    const watch = (deadline: number) => this.store.watch(job_id, deadline);
    return longPoll(watch, show, ({ state }) => state !== 'done', timeout_ms);
  }

  async #cancel(id: string, who: Principal): Promise<void> {
    const mark = (it?: JobRecord) =>
      it && belongsTo(it, who) && it.state !== 'done' ? { ...it, cancelling: true } : undefined;

    const marked = await this.store.update(id, mark, performance.now() + LONGEST_WAIT_MS);
    if (!marked?.written || !marked.value) return;

    await this.onStop?.(marked.value);
    await this.finish(id, cancelled(), ({ state, begun }) => state !== 'running' && !begun);
  }
}
