import type { Bus } from '../../bus/connection/connection.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Logger } from '../../platform/logger.js';
import type { Settings } from '../settings.js';
import { Discovery } from './discovery.js';
import { Flows } from './flows.js';
import { Grants } from './grants.js';
import { OAuthClient, type OpenClient } from './oauth-client.js';
import { Renewals } from './renewals.js';
import { Secrets } from './secrets.js';
import { TokenSource } from './token-source.js';
import { Upstreams } from './upstreams.js';

/** The parts that keep users' credentials, joined up. */
export function createCredentials(
  bus: Bus,
  { settings, emit, log }: { settings: Settings; emit: Emit; log: Logger },
) {
  const upstreams = new Upstreams(settings, bus.keyring !== undefined);
  const secrets = new Secrets(bus);
  const discovery = new Discovery();

  const openClient: OpenClient = async (upstream, deadline) => {
    const secret = await secrets.clientSecret(upstream, deadline);
    if (!secret.ok) return secret;

    const endpoints = await discovery.endpointsOf(upstream);
    if (!endpoints.ok) return endpoints;

    return { ok: true, data: new OAuthClient(upstream, endpoints.data, secret.data) };
  };

  const grants = new Grants(bus, { upstreams, openClient, emit });
  const renewals = new Renewals(grants.store, { openClient, emit, log });
  const flows = new Flows(bus, { upstreams, grants, secrets, openClient });
  const tokens = new TokenSource(grants, renewals);

  return { upstreams, secrets, grants, renewals, flows, tokens };
}

export type Credentials = ReturnType<typeof createCredentials>;
