// MCP has had two kinds of task. In 2025-11-25 the client asks for one, and fetches its result with
// a request of its own. Since 2026-07-28 they are an extension: the server decides, and a task's
// state holds its result.
import { type Client, specTypeSchemas } from '@modelcontextprotocol/client';
import { TASK_STATUSES, TASKS_EXTENSION_ID } from '@modelcontextprotocol/client/ext/tasks';
import { type Static, Type } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { OneOf } from '../../contracts/fields.js';
import { reader } from '../../contracts/schema/reader.js';
import { isObject } from '../../util/json.js';
import { originalOf, withoutNulls } from './transports/messages.js';

const REQUEST_MS = 30_000;

export const TASKS_CAPABILITY = { extensions: { [TASKS_EXTENSION_ID]: {} } };

/** Whether the server may answer any call with a task, once the session has a current revision. */
export const hasTasksExtension = (client: Client): boolean =>
  client.getServerCapabilities()?.extensions?.[TASKS_EXTENSION_ID] !== undefined;

export const takesTaskRequests = (client: Client): boolean =>
  client.getServerCapabilities()?.tasks?.requests?.tools?.call !== undefined;

const Task = Type.Object({
  status: OneOf(...TASK_STATUSES),
  statusMessage: Type.Optional(Type.String()),
  createdAt: Type.Optional(Type.Unknown()),
  pollIntervalMs: Type.Optional(Type.Number()),
  // The name of that field in 2025-11-25.
  pollInterval: Type.Optional(Type.Number()),
  result: Type.Optional(Type.Unknown()),
  error: Type.Optional(Type.Object({ code: Type.Number(), message: Type.String() })),
});
export type Task = Static<typeof Task>;

const read = reader(Task, 'the task');
export const readTask = (state: unknown) => read(isObject(state) ? withoutNulls(state) : state);

const TaskHandle = Type.Object({
  taskId: Type.String(),
  createdAt: Type.Optional(Type.Unknown()),
});
export type TaskHandle = Static<typeof TaskHandle>;

const readHandle = reader(TaskHandle, 'the task');

/** The task with which a server has answered a call, if it has. */
export function handleIn(result: unknown, wasAskedFor: boolean): Outcome<TaskHandle> | undefined {
  if (!isObject(result)) return undefined;

  const task = result.resultType === 'task' ? result : wasAskedFor && result.task;
  return task ? readHandle(task) : undefined;
}

/** Resolves to the result as the server wrote it. */
export async function askAbout(
  client: Client,
  method: `tasks/${'get' | 'result' | 'cancel'}`,
  taskId: string,
  signal?: AbortSignal,
): Promise<unknown> {
  const request = { method, params: { taskId } };
  const options = { signal, timeout: REQUEST_MS };

  return originalOf(await client.request(request, specTypeSchemas.Result, options));
}
