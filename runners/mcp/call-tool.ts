import type { Client } from '@modelcontextprotocol/client';
import { clip } from '../../util/text.js';
import type { Mask } from '../config/secrets.js';
import type { Run, Verdict } from '../host.js';
import { callHeaders } from '../http/call-headers.js';
import type { Send } from './mcp-host.js';
import { CANCEL_MS, ServerTask } from './task.js';
import { handleIn, takesTaskRequests } from './task-messages.js';
import type { Tool } from './tool-manifest.js';
import { originalOf, outgoing } from './transports/messages.js';
import { fromResult, notMcp, taskCancelled, taskNeedsInput } from './verdicts.js';

/** How long after the call's deadline a server is asked to keep its task. */
const SPARE_TTL_MS = 60_000;

const shown = (text: string | undefined, mask: Mask) => text && clip(mask(text), 500);

/**
 * When to withdraw a call's request. A task that is being created can be cancelled only once its id
 * has come, so a request for a task is never withdrawn, and one that may get a task a moment late.
 */
function signalFor({ signal }: Run, tool: Tool, asTask: boolean): AbortSignal | undefined {
  if (asTask) return undefined;
  if (!tool.task) return signal;

  const later = new AbortController();
  signal.addEventListener('abort', () => setTimeout(() => later.abort(signal.reason), CANCEL_MS));
  return later.signal;
}

/** `answerMs` is how long the server has to answer with a result or a task. */
export function toolSender(tool: Tool, answerMs: number): Send {
  async function request(client: Client, run: Run, mask: Mask, asTask: boolean): Promise<unknown> {
    const { input, timeout_ms } = run.request;
    const { traceparent } = callHeaders(run.request);
    const task = asTask && { task: { ttl: timeout_ms + SPARE_TTL_MS } };

    const result = await client.callTool(
      { name: tool.name, arguments: outgoing(input), _meta: { traceparent }, ...task },
      {
        // With no output schema here, the SDK leaves that check to the router.
        toolDefinition: { name: tool.name, inputSchema: { ...tool.inputSchema, type: 'object' } },
        signal: signalFor(run, tool, asTask),
        // The run's own deadline comes first.
        timeout: Math.min(timeout_ms, answerMs) + 1000,
        // The SDK takes progress that comes after the answer for an error. A task has its status.
        onprogress:
          run.request.progress && !asTask
            ? ({ progress, total, message }) =>
                run.progress({ progress, total, message: shown(message, mask) })
            : undefined,
      },
    );
    return originalOf(result);
  }

  async function outcomeOf(task: ServerTask, run: Run, mask: Mask): Promise<Verdict> {
    const last = await task.follow((message) => run.progress({ message: shown(message, mask) }));

    if (last.status === 'cancelled') return taskCancelled(shown(last.statusMessage, mask));
    if (last.status === 'input_required') return taskNeedsInput(shown(last.statusMessage, mask));
    return fromResult(await task.resultOf(last), tool, mask);
  }

  return async (client, run, mask, access) => {
    const asTask = tool.task === 'required' && takesTaskRequests(client);
    const result = await request(client, run, mask, asTask);
    const handle = handleIn(result, asTask);
    if (!handle) return fromResult(result, tool, mask);
    if (!handle.ok) return notMcp(clip(mask(handle.error.message), 500));

    const task = new ServerTask(handle.data, client, access, run);
    return outcomeOf(task, run, mask).finally(() => task.close());
  };
}
