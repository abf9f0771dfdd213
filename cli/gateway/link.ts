import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../agents/client.js';
import { Unreachable } from '../../bus/connection/connection.js';
import { subjects } from '../../bus/subjects.js';
import { SetupError } from '../../contracts/errors.js';
import type { McpOptions } from '../../gateway/mcp/service.js';
import type { AskAsApprover, MeshLink } from '../../gateway/parts.js';
import { createLogger } from '../../platform/logger.js';
import { withClient, withRouter } from '../flags/connection.js';
import type { ServingFlags } from '../flags/gateway.js';

const RETRY_MS = 1000;

/**
 * Connects as the approver, if one is named. It needs a connection of its own, since an agent's key
 * may never approve.
 */
function withApprover(
  flags: ServingFlags,
  use: (ask?: AskAsApprover) => Promise<void>,
): Promise<void> {
  const { approver, approverNkey: nkey, approverCreds: creds } = flags;
  if (!approver && (nkey || creds)) throw new SetupError('Name the approver with --approver.');
  if (!approver) return use();

  return withRouter(nkey || creds ? { ...flags, nkey, creds } : flags, async (ask) => {
    const subject = subjects.approval(approver);
    const tried = await ask(subject, { op: 'list' });

    if (!tried.ok && tried.error.code === 'FORBIDDEN') {
      throw new SetupError(
        `This key may not approve as ${approver}. Give theirs with --approver-nkey.`,
      );
    }
    return use((request) => ask(subject, request));
  });
}

/** Runs `serve` to its end. If NATS is not there yet, it starts anyway and is linked when NATS comes. */
export async function serveLinked(
  flags: ServingFlags,
  serve: (options: McpOptions) => Promise<void>,
): Promise<void> {
  const { maxTools, sessionId } = flags;
  const log = createLogger();
  const link: MeshLink = {};

  let served: Promise<void> | undefined;
  const serveOnce = () => (served ??= serve({ link, log, maxTools, sessionId }));

  const serveMesh = (mesh: Client) =>
    withApprover(flags, (askAsApprover) => {
      Object.assign(link, { mesh, askAsApprover });
      return serveOnce();
    });

  for (let isOver = false; !isOver; ) {
    try {
      return await withClient(flags, serveMesh);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (!served) log.warn({ cause: error.message }, 'waiting_for_nats');

      isOver = await Promise.race([serveOnce().then(() => true), delay(RETRY_MS, false)]);
    }
  }
}
