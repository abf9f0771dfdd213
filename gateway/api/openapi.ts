import type { Handler } from 'hono';
import { allSkills } from '../../agents/all-skills.js';
import type { Client } from '../../agents/client.js';
import { toolNames } from '../../agents/offer/names.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { inputSchemaForCallers } from '../../contracts/manifest/bind.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { VERSION } from '../../platform/package.js';
import { queryReader } from '../http/query.js';
import { jsonResponse, respond } from '../http/respond.js';
import type { GatewayEnv, GatewayParts } from '../parts.js';
import { embeddedSchema } from './embedded-schema.js';
import {
  answerOf,
  bodyOf,
  CALL_PARAMETER_REFS,
  COMPONENTS,
  JOB_RESPONSE,
  OTHER_RESPONSES,
  OWN_OPERATION_IDS,
  OWN_PATHS,
  schemaPointer,
  schemaRef,
} from './operations.js';
import { DocumentQuery } from './requests.js';

const MOST_SKILLS = 2000;
const DESCRIBED_AT_ONCE = 16;

const readQuery = queryReader(DocumentQuery);

/** A skill whose runners are away stays in, so that a generated client does not depend on the moment. */
async function manifestsOf(mesh: Client, tags?: string[]): Promise<Outcome<Manifest[]>> {
  const listed = await allSkills(mesh, tags);
  if (!listed.ok) return listed;

  const skills = listed.data.filter(({ state }) => state === 'active' || state === 'deprecated');
  if (skills.length > MOST_SKILLS) {
    const message = `A document may have ${MOST_SKILLS} skills, not ${skills.length}. Choose some with ?tag=NAME.`;
    return failure('REQUEST_INVALID', message);
  }

  const manifests: Manifest[] = [];
  while (skills.length > 0) {
    const some = skills.splice(0, DESCRIBED_AT_ONCE);

    for (const found of await Promise.all(some.map(({ name }) => mesh.describe(name)))) {
      if (found.ok) manifests.push(found.data);
      else if (found.error.code !== 'SKILL_NOT_FOUND') return found;
    }
  }
  return { ok: true, data: manifests };
}

function schemasOf(manifest: Manifest) {
  const schemas = { input: inputSchemaForCallers(manifest), output: manifest.output_schema ?? {} };

  return Object.entries(schemas).map(([side, schema]) => {
    const name = `${manifest.name}.${side}`;
    return [name, embeddedSchema(schema, schemaPointer(name))];
  });
}

function operationOf(manifest: Manifest, operationId: string | undefined) {
  const { name, title, description, tags, async } = manifest;
  const done = answerOf('The call succeeded.', schemaRef(`${name}.output`));

  return {
    operationId,
    summary: title ?? name,
    description,
    tags,
    parameters: CALL_PARAMETER_REFS,
    requestBody: bodyOf(schemaRef(`${name}.input`)),
    responses: { ...(!async && { 200: done }), ...JOB_RESPONSE, ...OTHER_RESPONSES },
  };
}

function documentOf(manifests: Manifest[], url: string, needsToken: boolean) {
  const ids = toolNames(
    manifests.map(({ name }) => name),
    OWN_OPERATION_IDS,
  );
  const paths = manifests.map((it) => [
    `/v1/skills/${it.name}`,
    { post: operationOf(it, ids.get(it.name)) },
  ]);

  return {
    openapi: '3.1.0',
    info: { title: 'skillmesh', version: VERSION },
    servers: [{ url }],
    security: needsToken ? [{ token: [] }] : [],
    paths: { ...Object.fromEntries(paths), ...OWN_PATHS },
    components: {
      ...COMPONENTS,
      schemas: { ...COMPONENTS.schemas, ...Object.fromEntries(manifests.flatMap(schemasOf)) },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

/** The caller's skills as an OpenAPI 3.1 document. */
export const openApi =
  ({ publicUrl, needsToken }: GatewayParts): Handler<GatewayEnv> =>
  async ({ req, var: { mesh } }) => {
    const asked = readQuery(req.raw);
    const manifests = asked.ok ? await manifestsOf(mesh, asked.data.tag) : asked;
    if (!manifests.ok) return respond(manifests);

    // Nobody can reach "every address", so the one that this client used takes its place.
    const isWildcard = ['0.0.0.0', '[::]'].includes(new URL(publicUrl).hostname);
    const url = isWildcard ? new URL(req.url).origin : publicUrl;
    return jsonResponse(documentOf(manifests.data, url, needsToken));
  };
