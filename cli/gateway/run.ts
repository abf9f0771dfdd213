import { GATEWAY_TOKEN, type ServingFlags } from '../flags/gateway.js';
import { note } from '../output/output.js';
import { stopSignal } from '../process/lifetime.js';
import { serveLinked } from './link.js';
import { openGateway } from './open.js';

export interface GatewayFlags extends ServingFlags {
  port: number;
  host: string;
  publicUrl?: string;
  issuer?: string;
  audience?: string[];
  userClaim: string;
  groupsClaim: string;
  scope?: string[];
  clientId?: string;
}

export function runGateway(flags: GatewayFlags): Promise<void> {
  const { issuer: url, audience: audiences = [], scope: scopes, userClaim, groupsClaim } = flags;
  const secret = process.env.SKILLMESH_GATEWAY_CLIENT_SECRET?.trim();

  return serveLinked(flags, async (options) => {
    const gateway = await openGateway(flags, {
      ...options,
      ports: [flags.port],
      host: flags.host,
      publicUrl: flags.publicUrl,
      tokenVariable: GATEWAY_TOKEN,
      issuer: url ? { url, audiences, scopes, userClaim, groupsClaim } : undefined,
      signInClient: flags.clientId ? { id: flags.clientId, secret } : undefined,
    });
    const stopped = stopSignal();
    note(`The gateway is at ${gateway.url}, with /openapi.json and /mcp. Ctrl-C stops it.`);

    await stopped;
    await gateway.close();
  });
}
