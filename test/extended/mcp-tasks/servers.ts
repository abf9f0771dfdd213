import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { InMemoryTaskStore as OldStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import type { Json } from '../../support/wire.js';

export const POLL_MS = 120;

const info = { name: 'tasks', version: '1.0.0' };
const described = { description: 'Works until the test ends its task.' };
const inputSchema = { name: z.string() };

/** A task at a server, which a test moves on. */
export interface Work {
  taskId: string;
  say(message: string): Promise<unknown>;
  complete(result: Json): Promise<unknown>;
  fail(message: string): Promise<unknown>;
  ask(): unknown;
  cancel(): Promise<unknown>;
  status(): Promise<string | undefined>;
}

/** Is called before a task's handle is sent. */
type OnWork = (name: string, work: Work) => Promise<void>;

/** 2026-07-28, on the 2.x SDK. */
function withExtension(onWork: OnWork) {
  const store = new InMemoryTaskStore();

  function newServer() {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: POLL_MS });
    const server = new McpServer(info, { extensions: [tasks] });

    server.registerTool('work', { ...described, inputSchema }, async ({ name }, context) => {
      const task = await tasks.create(context);
      const { taskId } = task;
      const handle = store.handle(taskId);
      const question = { method: 'roots/list' } as const;

      await onWork(name, {
        taskId,
        say: handle.status,
        complete: handle.complete,
        fail: (message) => handle.fail({ code: -32_603, message }),
        ask: () => {
          // The store asks only what a client has declared, and the runner declares nothing.
          const get = store.get.bind(store);
          store.get = async (id): Promise<Json> => {
            const task = await get(id);
            const asks = id === taskId && task?.status === 'working';
            return asks ? { ...task, status: 'input_required', inputRequests: { question } } : task;
          };
        },
        cancel: () => store.cancel(taskId),
        status: async () => (await store.get(taskId))?.status,
      });
      return task as Json;
    });
    return server;
  }
  return toNodeHandler(createMcpHandler(newServer, { legacy: 'reject' }));
}

/** 2025-11-25, on the 1.x SDK, with a tool that runs only as a task. */
function withRequiredTask(onWork: OnWork) {
  const store = new OldStore();
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();

  async function createTask({ name }: Json, { taskStore }: Json) {
    const task = await taskStore.createTask({ pollInterval: POLL_MS });
    const { taskId } = task;

    await onWork(name, {
      taskId,
      say: (message) => store.updateTaskStatus(taskId, 'working', message),
      complete: (it) => store.storeTaskResult(taskId, it.isError ? 'failed' : 'completed', it),
      fail: (message) => store.updateTaskStatus(taskId, 'failed', message),
      ask: () => store.updateTaskStatus(taskId, 'input_required'),
      cancel: () => store.updateTaskStatus(taskId, 'cancelled'),
      status: async () => (await store.getTask(taskId))?.status,
    });
    return { task };
  }

  return async (request: Json, response: ServerResponse, body: Json) => {
    const id = request.headers['mcp-session-id'];
    if (id) {
      const known = sessions.get(id);
      return known ? known.handleRequest(request, response, body) : response.writeHead(404).end();
    }

    const capabilities = { tasks: { cancel: {}, requests: { tools: { call: {} } } } };
    const server: Json = new OldServer(info, { capabilities, taskStore: store });
    server.experimental.tasks.registerToolTask(
      'work',
      { ...described, inputSchema, execution: { taskSupport: 'required' } },
      { createTask },
    );

    const transport: Json = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await server.connect(transport);
    return transport.handleRequest(request, response, body);
  };
}

/** A service with the tool `work`, whose calls a test tells apart by their argument `name`. */
export async function startTaskService(era: 'old' | 'new') {
  const works = new Map<string, Work[]>();
  const requests: { method: string; taskId?: string; token?: string; at: number }[] = [];
  const hooks = {
    /** Gives true if it has dealt with the request. */
    intercept: (_message: Json, _response: ServerResponse): unknown => false,
    beforeHandle: async () => {},
  };

  const serve = (era === 'old' ? withRequiredTask : withExtension)(async (name, work) => {
    works.set(name, [...(works.get(name) ?? []), work]);
    await hooks.beforeHandle();
  });

  const server = createServer(async (request, response) => {
    const body: Json = request.method === 'POST' ? await json(request) : undefined;
    const [{ method, params } = {} as Json, token] = [body, request.headers.authorization];

    requests.push({ method, taskId: params?.taskId, token, at: performance.now() });
    if (!hooks.intercept(body ?? {}, response)) await serve(request as Json, response, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { url, works, requests, hooks, close: () => server.close().closeAllConnections() };
}
