import { Hono, type MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { failure } from '../contracts/errors.js';
import { clip } from '../util/text.js';
import { openApi } from './api/openapi.js';
import { skillRoutes } from './api/skills.js';
import { waitRoutes } from './api/waits.js';
import { METADATA_PATH, resourceMetadata } from './auth/resource.js';
import { credentialRoutes } from './credentials/api.js';
import { connectPages } from './credentials/connect.js';
import { respond } from './http/respond.js';
import type { McpEndpoint } from './mcp/http.js';
import { clientFor, type GatewayEnv, type GatewayParts, noMesh } from './parts.js';

const API = ['/v1/*', '/openapi.json'];

/** A token is never sent unasked, as a cookie is, so a page of any site may use the one that it has. */
const fromAnyPage = cors({
  allowMethods: ['GET', 'POST', 'PUT', 'DELETE'],
  exposeHeaders: ['WWW-Authenticate', 'Mcp-Session-Id', 'Retry-After', 'Location'],
  maxAge: 7200,
});

/** Every route of the gateway, behind what guards it. */
export function gatewayApp(
  parts: GatewayParts,
  authenticate: MiddlewareHandler<GatewayEnv>,
  mcp: McpEndpoint,
): Hono<GatewayEnv> {
  const { link, log, issuer, publicUrl } = parts;
  const app = new Hono<GatewayEnv>({ strict: false });

  app.get('/healthz', (c) => c.text('ok\n'));
  app.get('/readyz', async (c) => {
    const scope = (await link.mesh?.scope()) ?? noMesh();
    // A refusal also shows that a router is there.
    return scope.ok || !scope.error.retryable ? c.text('ready\n') : c.text('not ready\n', 503);
  });

  if (issuer) {
    for (const path of [...API, '/mcp', `${METADATA_PATH}/*`]) app.use(path, fromAnyPage);
    app.route(METADATA_PATH, resourceMetadata(issuer, publicUrl));
  }

  app.route('/connect', connectPages(parts));

  // Whatever is added below this line is behind the authentication.
  app.use(authenticate);
  app.all('/mcp', (c) => mcp.answer(c));

  for (const path of API) {
    app.use(path, async (c, next) => {
      const mesh = clientFor(link, c.var.user);
      if (!mesh) return respond(noMesh());

      c.set('mesh', mesh);
      return next();
    });
  }
  app.get('/openapi.json', openApi(parts));
  app.route('/v1', skillRoutes(parts));
  app.route('/v1', waitRoutes(parts));
  app.route('/v1', credentialRoutes());

  app.notFound(({ req }) => {
    const message = `There is no route ${req.method} ${clip(req.path, 200)}. /openapi.json lists them, and MCP is at /mcp.`;
    return respond(failure('REQUEST_INVALID', message), { status: 404 });
  });

  app.onError((err, { req }) => {
    log.error({ err, method: req.method, path: req.path }, 'request_failed');
    return respond(failure('OUTCOME_UNKNOWN', 'The gateway failed. Its log says why.'));
  });
  return app;
}
