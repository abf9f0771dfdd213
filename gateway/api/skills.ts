import { Hono } from 'hono';
import type { Client, InvokeOptions } from '../../agents/client.js';
import type { Answer, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { traceIdIn } from '../../contracts/messages/trace.js';
import { reader } from '../../contracts/schema/reader.js';
import { isObject } from '../../util/json.js';
import { readJson } from '../http/body.js';
import { queryReader } from '../http/query.js';
import { respond } from '../http/respond.js';
import type { GatewayEnv, GatewayParts } from '../parts.js';
import { CallQuery, DescribeQuery, FindBody, ListQuery } from './requests.js';

const readFind = reader(FindBody, 'the body');
const readCall = queryReader(CallQuery);
const readList = queryReader(ListQuery);
const readDescribe = queryReader(DescribeQuery);

/** The IETF's draft writes a key in quotes, and most clients do not. */
const unquoted = (key: string | undefined) => key?.replace(/^"(.*)"$/, '$1');

/** The id of the job that a call started. A skill's own output may have a `job_id` too. */
async function jobIdIn(
  answer: Answer,
  mesh: Client,
  { async: isAsync, via }: InvokeOptions,
): Promise<string | undefined> {
  const { ok, attempts, skill, version } = answer;
  const jobId = ok && attempts === 0 && isObject(answer.data) && answer.data.job_id;
  if (typeof jobId !== 'string' || !skill || via) return undefined;
  if (isAsync) return jobId;

  const manifest = await mesh.describe(skill, { version });
  return manifest.ok && manifest.data.async ? jobId : undefined;
}

/** Listing, describing, finding, calling and cancelling. */
export function skillRoutes({ publicUrl, sessionId }: GatewayParts): Hono<GatewayEnv> {
  // Location is a path, which is right under whatever host name the client used.
  const base = publicUrl.slice(new URL(publicUrl).origin.length);

  /** A gateway that was given a session must not open the agent's other sessions to its clients. */
  function inSession<Given extends { session_id?: string }>(given: Outcome<Given>): Outcome<Given> {
    if (!given.ok || sessionId === undefined) return given;

    return (given.data.session_id ?? sessionId) === sessionId
      ? { ok: true, data: { ...given.data, session_id: sessionId } }
      : failure('FORBIDDEN', 'This gateway serves one session. Leave out session_id.');
  }

  return new Hono<GatewayEnv>()
    .get('/skills', async ({ req, var: { mesh } }) => {
      const asked = readList(req.raw);
      if (!asked.ok) return respond(asked);

      return respond(await mesh.list({ tags: asked.data.tag, cursor: asked.data.cursor }));
    })

    .get('/skills/:name', async ({ req, var: { mesh } }) => {
      const asked = readDescribe(req.raw);
      return respond(asked.ok ? await mesh.describe(req.param('name'), asked.data) : asked);
    })

    .post('/find', async ({ req, var: { mesh } }) => {
      const body = await readJson(req.raw);
      const asked = body.ok ? inSession(readFind(body.data)) : body;
      return respond(asked.ok ? await mesh.find(asked.data.query, asked.data) : asked);
    })

    .delete('/calls/:key', ({ req, var: { mesh } }) => {
      mesh.cancel(req.param('key'));
      return respond({ ok: true, data: null });
    })

    .post('/skills/:name', async ({ req, var: { mesh } }) => {
      const input = await readJson(req.raw);
      if (!input.ok) return respond(input);
      if (!isObject(input.data)) {
        return respond(
          failure('REQUEST_INVALID', "The body must be an object: the skill's input."),
        );
      }

      const options = inSession(readCall(req.raw));
      if (!options.ok) return respond(options);

      const traceparent = req.header('traceparent');
      // Its id is the number of the call on the gateway's connection, which all users share.
      const { id: _id, ...answer } = await mesh.invoke(req.param('name'), input.data, {
        ...options.data,
        idempotency_key: unquoted(req.header('idempotency-key')),
        // A malformed one is ignored, as the W3C standard asks.
        traceparent: traceIdIn(traceparent) ? traceparent : undefined,
      });

      const jobId = await jobIdIn(answer, mesh, options.data);
      if (!jobId) return respond(answer);
      return respond(answer, { status: 202, headers: { location: `${base}/v1/jobs/${jobId}` } });
    });
}
