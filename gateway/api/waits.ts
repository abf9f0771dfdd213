import { type Context, Hono } from 'hono';
import type { WaitOptions } from '../../agents/waiting.js';
import type { Outcome } from '../../contracts/answer.js';
import { queryReader } from '../http/query.js';
import { respond } from '../http/respond.js';
import type { GatewayEnv, GatewayParts } from '../parts.js';
import { WaitQuery } from './requests.js';

const readWait = queryReader(WaitQuery);

/** Jobs and approvals: what a caller can wait for. */
export function waitRoutes({ stopping }: GatewayParts): Hono<GatewayEnv> {
  /** Waits for up to `wait_ms`. A gateway that stops answers early, with the state as it then is. */
  async function waitFor({ req }: Context, wait: (options: WaitOptions) => Promise<Outcome>) {
    const asked = readWait(req.raw);
    if (!asked.ok) return respond(asked);

    const early = new AbortController();
    const stop = () => early.abort();
    for (const signal of [stopping, req.raw.signal]) signal.addEventListener('abort', stop);

    const outcome = await wait({ timeout_ms: asked.data.wait_ms ?? 0, signal: early.signal });
    stopping.removeEventListener('abort', stop);
    return respond(early.signal.aborted ? await wait({ timeout_ms: 0 }) : outcome);
  }

  return new Hono<GatewayEnv>()
    .get('/jobs/:id', (c) => waitFor(c, (it) => c.var.mesh.job('wait', c.req.param('id'), it)))
    .delete('/jobs/:id', async (c) => respond(await c.var.mesh.job('cancel', c.req.param('id'))))
    .get('/approvals/:id', (c) => waitFor(c, (it) => c.var.mesh.decision(c.req.param('id'), it)));
}
