// Rewrites the parts of a Swagger 2.0 operation as OpenAPI 3 has them, so that nothing else needs
// to know both.

import type { JsonObject } from '../../../util/json.js';
import { isTrue, objectIn, textIn, textsIn } from './values.js';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';

const DELIMITED: Record<string, string> = {
  ssv: 'spaceDelimited',
  tsv: 'tabDelimited',
  pipes: 'pipeDelimited',
};

function stylingOf({ type, collectionFormat }: JsonObject): JsonObject {
  if (type !== 'array') return {};
  return { style: DELIMITED[`${collectionFormat}`], explode: collectionFormat === 'multi' };
}

/** A parameter holds the keywords of its schema, and `required` is the one that means another thing. */
const schemaOf = ({ required: _, schema, ...keywords }: JsonObject) => schema ?? keywords;

export const isBodyParameter = (parameter: JsonObject): boolean =>
  parameter.in === 'body' || parameter.in === 'formData';

export const upgradeParameter = (parameter: JsonObject): JsonObject => ({
  ...stylingOf(parameter),
  ...parameter,
  schema: schemaOf(parameter),
});

const contentOf = (types: string[], media: JsonObject) =>
  Object.fromEntries((types.length > 0 ? types : ['application/json']).map((it) => [it, media]));

function formOf(fields: JsonObject[], consumes: string[]): JsonObject {
  const byName = (partOf: (field: JsonObject) => unknown) =>
    Object.fromEntries(fields.map((field) => [field.name, partOf(field)]));
  const required = fields.filter((it) => isTrue(it.required)).map((it) => it.name);

  const offers = (type: string) => consumes.some((it) => it.startsWith(type));
  const isMultipart =
    fields.some((it) => it.type === 'file') || (offers(MULTIPART) && !offers(FORM));

  return {
    content: {
      [isMultipart ? MULTIPART : FORM]: {
        schema: { type: 'object', properties: byName(schemaOf), required },
        encoding: byName(stylingOf),
      },
    },
  };
}

export function upgradeBody(parameters: JsonObject[], consumes: unknown): JsonObject | undefined {
  const body = parameters.findLast((it) => it.in === 'body');
  const fields = parameters.filter((it) => it.in === 'formData');

  if (body) return { ...body, content: contentOf(textsIn(consumes), { schema: schemaOf(body) }) };
  return fields.length > 0 ? formOf(fields, textsIn(consumes)) : undefined;
}

export const upgradeResponse = ({ schema }: JsonObject, produces: unknown): JsonObject =>
  schema ? { content: contentOf(textsIn(produces), { schema }) } : {};

export function upgradeServers(root: JsonObject, operation: JsonObject): JsonObject[] {
  const host = textIn(root.host)?.replace(/^\w+:\/\//, '');
  const path = (textIn(root.basePath) ?? '').replace(/^\/?/, '/');

  const schemes = textsIn(operation.schemes ?? root.schemes);
  const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https';
  return [{ url: host ? `${scheme}://${host.replace(/\/$/, '')}${path}` : path }];
}

export function upgradeSecurityScheme(written: unknown): JsonObject {
  const scheme = objectIn(written);
  return scheme.type === 'basic' ? { type: 'http', scheme: 'basic' } : scheme;
}
