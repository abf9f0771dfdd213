import { type Client, ProtocolError } from '@modelcontextprotocol/client';
import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { timedOut } from '../calls/timed-run.js';
import { cannotCompensate, plainDryRun } from '../code/verdicts.js';
import type { Mask } from '../config/secrets.js';
import { type Host, type Run, unstarted, type Verdict } from '../host.js';
import type { Service } from './file/address.js';
import type { McpServer } from './server.js';
import { PausedError } from './transports/pause.js';
import { fromError, ifPaused, serverDown } from './verdicts.js';

/** How a call that outlasts its session or its token reaches the server again. */
export interface Access {
  /** Gives the session that has replaced one that has ended, if there is one yet. */
  reconnect(): Promise<Client | undefined>;
  /** For a user's call. Gives headers with a new token, which `reconnect` then uses too. */
  renewToken?(): Promise<Outcome<Service['headers']>>;
}

/** Makes one call in a session. Rejects if it gets no result. */
export type Send = (client: Client, run: Run, mask: Mask, access: Access) => Promise<Verdict>;

/** Sends one tool's calls to its server. Never rejects. */
export type Caller = (run: Run) => Promise<Verdict>;

/** Hosts one tool. Its server is shared with the other tools, and is started and closed apart. */
export function mcpHost(manifest: Manifest, call: Caller): Host {
  async function run(run: Run): Promise<Verdict> {
    const { op, input } = run.request;

    if (op === 'dry_run') return plainDryRun(manifest.name, input);
    return op === 'compensate' ? cannotCompensate() : call(run);
  }

  return { manifest, run, start: async () => {}, close: async () => {} };
}

/** Sends everyone's calls through the runner's own session. */
export function sharedCaller(send: Send, server: McpServer, mask: Mask): Caller {
  async function perform(client: Client, run: Run): Promise<Verdict> {
    server.calls++;
    try {
      return await send(client, run, mask, { reconnect: () => server.client });
    } catch (error) {
      if (run.aborted) return timedOut();

      // Over HTTP, nothing else shows that the server has gone or has forgotten the session.
      if (!(error instanceof ProtocolError || error instanceof PausedError)) server.check();
      return fromError(error, mask);
    } finally {
      server.calls--;
      // An aborted call may mean that the server hangs. Check now, since periodic checks run only
      // while it is idle.
      if (run.aborted && server.calls === 0) server.check();
    }
  }

  return async (run) => {
    const refusal = ifPaused(server.pause);
    if (refusal) return refusal;

    const client = await run.queue(server.client);
    if (run.aborted) return unstarted(timedOut());
    if (!client?.transport) return ifPaused(server.pause) ?? serverDown();

    return run.begin(() => perform(client, run));
  };
}
