// MCP's tasks extension. A task is a view of a job and has its id, so the gateway keeps nothing, and
// the router decides who may see it. The SDK's `TasksExtension` is not used, since it needs an
// `McpServer`, and does not show its store the request whose client may be asked for an approval.
import {
  type CallToolResult,
  fromJsonSchema,
  inputResponse,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import {
  type CreateTaskResult,
  type DetailedTask,
  declaresTasksExtension,
  TASKS_EXTENSION_ID,
  type Task,
} from '@modelcontextprotocol/server/ext/tasks';
import type { Client } from '../../agents/client.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { JOB_TTL_MS } from '../../contracts/limits.js';
import type { Job } from '../../contracts/messages/job.js';
import { TOKEN } from '../../contracts/names.js';
import { noMesh } from '../parts.js';
import type { Approver } from './approver.js';
import { pendingApprovalOf, progressText } from './jobs.js';
import { withReadableLinks } from './relays/links.js';
import { resultOf } from './results.js';

const SHORTEST_POLL_MS = 250;
const LONGEST_POLL_MS = 5000;

const CAPABILITY = { extensions: { [TASKS_EXTENSION_ID]: {} } };

const params = fromJsonSchema<{ taskId: string }>({
  type: 'object',
  properties: { taskId: { type: 'string' } },
  required: ['taskId'],
});

interface TaskNeeds {
  /** Acts for the request's user. */
  mesh: Client;
  approver?: Approver;
}

/** An error is a result, as it is for a plain call. MCP keeps `failed` for errors of the protocol. */
function statusOf(job: Job): Pick<Task, 'status' | 'statusMessage'> {
  const { result, waiting_for } = job;

  if (!result) {
    const statusMessage = waiting_for ? `waiting: ${waiting_for}` : progressText(job);
    return { status: 'working', statusMessage };
  }
  if (result.ok) return { status: 'completed' };

  const { code, message } = result.error;
  return { status: code === 'CANCELLED' ? 'cancelled' : 'completed', statusMessage: message };
}

function taskOf(job: Job): Task {
  const [created, updated] = [Date.parse(job.created_at), Date.parse(job.updated_at)];
  // A tenth of its age, so that a short job is seen to end soon, and a long one costs few requests.
  const pollMs = Math.round((Date.now() - created) / 10);

  return {
    taskId: job.job_id,
    ...statusOf(job),
    createdAt: job.created_at,
    lastUpdatedAt: job.updated_at,
    // MCP counts from a task's creation, and the store from a job's last change.
    ttlMs: updated - created + JOB_TTL_MS,
    pollIntervalMs: Math.min(Math.max(pollMs, SHORTEST_POLL_MS), LONGEST_POLL_MS),
  };
}

/** The answer to the call that started a job. The SDK wants `content` in any answer to a call. */
export const handleOf = (job: Job): CreateTaskResult & CallToolResult => ({
  resultType: 'task',
  ...taskOf(job),
  content: [],
});

const notFound = () => new ProtocolError(ProtocolErrorCode.InvalidParams, 'Task not found');

const errorOf = ({ code, message }: { code: string; message: string }) =>
  new ProtocolError(ProtocolErrorCode.InternalError, message, { code });

/** The client must not take an outage for the end of its task, and start the job again. */
const unreachable = ({ error: { code, message } }: Failure) =>
  errorOf({ code, message: `${message} The task is not lost: ask again.` });

function jobIn(answer: Outcome<Job>): Job {
  if (answer.ok) return answer.data;
  if (answer.error.code === 'JOB_NOT_FOUND') throw notFound();

  throw answer.error.retryable ? unreachable(answer) : errorOf(answer.error);
}

async function get(jobId: string, { mesh, approver }: TaskNeeds): Promise<DetailedTask> {
  const job = jobIn(await mesh.job('get', jobId));
  const task = taskOf(job);

  if (task.status === 'cancelled') return { ...task, status: 'cancelled' };
  if (job.result) {
    const result = {
      resultType: 'complete',
      ...(await withReadableLinks(resultOf(job.result), mesh)),
    };
    return { ...task, status: 'completed', result };
  }

  const approvalId = await pendingApprovalOf(mesh, job);
  if (!approvalId) return { ...task, status: 'working' };

  const statusMessage = `A person must approve this. The approval's id is ${approvalId}.`;
  const form = await approver?.formFor(approvalId);

  return form
    ? { ...task, status: 'input_required', statusMessage, inputRequests: { [approvalId]: form } }
    : { ...task, status: 'working', statusMessage };
}

/** Only the answer about the approval that this job waits for counts. MCP has the others ignored. */
async function update(jobId: string, { mesh, approver }: TaskNeeds, { mcpReq }: ServerContext) {
  const { approval_id, result } = jobIn(await mesh.job('get', jobId));
  if (!approver || !approval_id || result) return {};

  await approver.decide(approval_id, inputResponse(mcpReq.inputResponses, approval_id));

  const [refusal] = approver.warnings;
  if (refusal) throw errorOf(refusal);
  return {};
}

async function cancel(jobId: string, { mesh }: TaskNeeds) {
  jobIn(await mesh.job('cancel', jobId));
  return {};
}

/** `needsOf` gives nothing while the mesh cannot be reached. */
export function serveTasks(
  server: Server,
  needsOf: (context: ServerContext) => TaskNeeds | undefined,
): void {
  const methods = { 'tasks/get': get, 'tasks/update': update, 'tasks/cancel': cancel };
  server.registerCapabilities(CAPABILITY);

  for (const [method, answer] of Object.entries(methods)) {
    server.setRequestHandler(method, { params }, ({ taskId }, context) => {
      if (!declaresTasksExtension(context)) {
        throw new MissingRequiredClientCapabilityError({ requiredCapabilities: CAPABILITY });
      }
      if (!TOKEN.test(taskId)) throw notFound();

      const needs = needsOf(context);
      if (!needs) throw unreachable(noMesh());
      return answer(taskId, needs, context);
    });
  }
}
