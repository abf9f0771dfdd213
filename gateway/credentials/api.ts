import { Type } from '@sinclair/typebox';
import { Hono } from 'hono';
import { Closed } from '../../contracts/fields.js';
import { reader } from '../../contracts/schema/reader.js';
import { readJson } from '../http/body.js';
import { respond } from '../http/respond.js';
import type { GatewayEnv } from '../parts.js';

export const KeyBody = Closed({ key: Type.String() });
const readKey = reader(KeyBody, 'the body');

/** The caller's own credentials. No route gives a token back. */
export const credentialRoutes = (): Hono<GatewayEnv> =>
  new Hono<GatewayEnv>()
    .get('/credentials', async (c) => respond(await c.var.mesh.credentials.list()))

    .put('/credentials/:name', async (c) => {
      const json = await readJson(c.req.raw);
      const body = json.ok ? readKey(json.data) : json;
      if (!body.ok) return respond(body);

      return respond(await c.var.mesh.credentials.set(c.req.param('name'), body.data.key));
    })

    .delete('/credentials/:name', async (c) =>
      respond(await c.var.mesh.credentials.revoke(c.req.param('name'))),
    )

    .post('/credentials/:name/link', async (c) =>
      respond(await c.var.mesh.credentials.link(c.req.param('name'))),
    );
