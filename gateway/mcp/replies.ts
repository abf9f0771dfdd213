// A client of the 2025 revisions replies to a question in a request of its own, which may reach
// another gateway than the one that asked. So the reply passes through a task zone of its user's.
import { setTimeout as delay } from 'node:timers/promises';
import { isJSONRPCResponse, type JSONRPCResponse } from '@modelcontextprotocol/server';
import type { Client } from '../../agents/client.js';
import type { Outcome } from '../../contracts/answer.js';
import { randomHex } from '../../util/ids.js';

const POLL_MS = 200;
const QUESTION_ID = /^mcp-question-[\da-f]{32}$/;

const zoneOf = (task_id: string) => ({ zone: 'task' as const, task_id });

/**
 * Makes room for one reply, and gives the id to ask under. Unlike the SDK's ids, which count from 0,
 * it names one question among those of all gateways.
 */
export async function openQuestion(mesh: Client): Promise<string> {
  const id = `mcp-question-${randomHex()}`;
  const opened = await mesh.context({ op: 'set', ...zoneOf(id), values: { open: true } });

  if (!opened.ok) throw new Error(opened.error.message);
  return id;
}

export const isReply = (message: unknown): message is JSONRPCResponse =>
  isJSONRPCResponse(message) && QUESTION_ID.test(`${message.id}`);

/** A reply that nobody waits for is dropped, so a client cannot fill the store with them. */
export async function leaveReply(mesh: Client, reply: JSONRPCResponse): Promise<Outcome> {
  const change = { expect: { open: true }, values: { open: false, reply } };
  const left = await mesh.context({ op: 'set', ...zoneOf(`${reply.id}`), ...change });

  return !left.ok && left.error.code === 'CONTEXT_CONFLICT' ? { ok: true, data: {} } : left;
}

/** Gives nothing if `signal` aborts first. */
export async function takeReply(
  mesh: Client,
  id: string,
  signal: AbortSignal,
): Promise<JSONRPCResponse | undefined> {
  let reply: JSONRPCResponse | undefined;

  while (!reply && !signal.aborted) {
    await delay(POLL_MS, undefined, { signal }).catch(() => {});

    const zone = await mesh.context({ op: 'get', ...zoneOf(id) });
    if (zone.ok && isReply(zone.data.reply)) reply = zone.data.reply;
  }

  await mesh.context({ op: 'end', ...zoneOf(id) });
  return reply;
}
