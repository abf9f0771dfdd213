import type { Client } from '@modelcontextprotocol/client';
import type { Mask } from '../config/secrets.js';
import type { Run, Verdict } from '../host.js';
import { callHeaders } from '../http/call-headers.js';
import type { Tool } from './tool-manifest.js';
import { originalOf, outgoing } from './transports/messages.js';
import { fromResult } from './verdicts.js';

/** Rejects if the call gets no result. */
export async function callTool(client: Client, tool: Tool, run: Run, mask: Mask): Promise<Verdict> {
  const { input, timeout_ms, progress } = run.request;
  const { traceparent } = callHeaders(run.request);

  const result = await client.callTool(
    { name: tool.name, arguments: outgoing(input), _meta: { traceparent } },
    {
      // With no output schema here, the SDK leaves that check to the router.
      toolDefinition: { name: tool.name, inputSchema: { ...tool.inputSchema, type: 'object' } },
      signal: run.signal,
      // The run's own deadline comes first.
      timeout: timeout_ms + 1000,
      onprogress: progress
        ? ({ progress, total, message }) =>
            run.progress({ progress, total, message: message && mask(message).slice(0, 500) })
        : undefined,
    },
  );
  return fromResult(originalOf(result), tool, mask);
}
