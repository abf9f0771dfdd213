// The gateway as an OAuth protected resource (RFC 9728). It has two names: its own URL, and that of /mcp.
import { Hono } from 'hono';
import { jsonResponse } from '../http/respond.js';
import type { Issuer } from './issuer.js';

export const METADATA_PATH = '/.well-known/oauth-protected-resource';

/**
 * A provider copies the resource that a client asked for into `aud`, and clients differ in which name
 * they ask for. So an audience that is one of the gateway's names stands for all of them.
 */
export function withOwnNames(audiences: string[], publicUrl: string): string[] {
  const names = [publicUrl, `${publicUrl}/`, `${publicUrl}/mcp`];
  return audiences.flatMap((audience) => (names.includes(audience) ? names : audience));
}

/** The `WWW-Authenticate` header that tells a client where to learn how to sign in. */
export function challenge(
  { options }: Issuer,
  publicUrl: string,
  request: { path: string; hasToken: boolean },
): string {
  const suffix = /^\/mcp\/?$/.test(request.path) ? '/mcp' : '';
  const parameters = [
    request.hasToken && 'error="invalid_token"',
    `resource_metadata="${publicUrl}${METADATA_PATH}${suffix}"`,
    options.scopes && `scope="${options.scopes.join(' ')}"`,
  ];
  return `Bearer ${parameters.filter(Boolean).join(', ')}`;
}

export function resourceMetadata(issuer: Issuer, publicUrl: string): Hono {
  async function metadataOf(resource: string): Promise<Response> {
    // Clients compare issuers letter by letter, so the provider's own spelling is preferred.
    const known = await issuer.metadata().catch(() => undefined);

    return jsonResponse({
      resource,
      resource_name: 'skillmesh',
      authorization_servers: [known?.issuer ?? issuer.options.url],
      bearer_methods_supported: ['header'],
      scopes_supported: issuer.options.scopes,
    });
  }

  return new Hono()
    .get('/', () => metadataOf(publicUrl))
    .get('/mcp', () => metadataOf(`${publicUrl}/mcp`));
}
