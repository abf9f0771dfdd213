// A client of the 2025 revisions replies to a question in a request of its own, which may reach
// another gateway than the one that asked. So the reply passes through a task zone of its user's.
import { setTimeout as delay } from 'node:timers/promises';
import { isJSONRPCResponse, type JSONRPCResponse } from '@modelcontextprotocol/server';
import type { Client } from '../../agents/client.js';
import type { Outcome } from '../../contracts/answer.js';
import { randomHex } from '../../util/ids.js';

const POLL_MS = 200;
const QUESTION_ID = /^mcp-question-[\da-f]{32}$/;

/** Unlike the SDK's ids, which count from 0, it names one question among those of all gateways. */
export const newQuestionId = (): string => `mcp-question-${randomHex()}`;

export const isReply = (message: unknown): message is JSONRPCResponse =>
  isJSONRPCResponse(message) && QUESTION_ID.test(`${message.id}`);

export const leaveReply = (mesh: Client, reply: JSONRPCResponse): Promise<Outcome> =>
  mesh.context({ op: 'set', zone: 'task', task_id: `${reply.id}`, values: { reply } });

/** Gives nothing if `signal` aborts first. */
export async function takeReply(
  mesh: Client,
  task_id: string,
  signal: AbortSignal,
): Promise<JSONRPCResponse | undefined> {
  while (!signal.aborted) {
    const zone = await mesh.context({ op: 'get', zone: 'task', task_id });

    if (zone.ok && isReply(zone.data.reply)) {
      await mesh.context({ op: 'end', zone: 'task', task_id });
      return zone.data.reply;
    }
    await delay(POLL_MS, undefined, { signal }).catch(() => {});
  }
  return undefined;
}
