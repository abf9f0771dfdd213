import { hasCredentials } from '../../bus/connection/credentials.js';
import { type Gateway, type GatewayOptions, startGateway } from '../../gateway/gateway.js';
import { isLoopback, newToken } from '../../platform/http-guard.js';
import { connectionOptions } from '../flags/connection.js';
import type { ServingFlags } from '../flags/gateway.js';
import { note } from '../output/output.js';

type Flags = Omit<ServingFlags, 'maxTools'>;

/**
 * Whether the gateway acts with credentials. The port may open before NATS is up, so this stands in
 * for asking whether the mesh is secured.
 */
const usesCredentials = (flags: Flags) =>
  Boolean(flags.approverNkey || flags.approverCreds) || hasCredentials(connectionOptions(flags));

/** Starts a gateway with the token in its variable. If it needs one and has none, it makes and prints one. */
export async function openGateway(
  flags: Flags,
  options: Omit<GatewayOptions, 'token'>,
): Promise<Gateway> {
  const { tokenVariable, issuer, host } = options;
  const given = process.env[tokenVariable]?.trim();
  const made =
    !given && !issuer && usesCredentials(flags) && isLoopback(host) ? newToken() : undefined;

  const gateway = await startGateway({ ...options, token: made ?? given });
  if (made) {
    note(`Clients must send "Authorization: Bearer ${made}".`);
    note(`To choose a token that lasts, set ${tokenVariable}.`);
  }
  return gateway;
}
