import { messageOf } from '../../../contracts/errors.js';
import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import { listIn } from '../../../contracts/schema/walk.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import type { ApiDocument } from './document.js';
import {
  isBodyParameter,
  upgradeBody,
  upgradeParameter,
  upgradeResponse,
  upgradeServers,
} from './swagger.js';
import { isTrue, objectIn, objectsIn, textIn, textsIn } from './values.js';

type Method = NonNullable<Endpoint['method']>;

const METHODS: Method[] = [
  'GET',
  'HEAD',
  'POST',
  'PUT',
  'PATCH',
  'DELETE',
  'OPTIONS',
  'TRACE',
  'QUERY',
];

export interface Operation {
  method: Method;
  path: string;
  /** The method and the path, as in `GET /pets/{id}`. */
  route: string;
  id: string | undefined;
  tags: string[];
  /** As the document has it, with what it takes over from its path item. */
  written: JsonObject;
  servers: JsonObject[];
}

/** A path item that cannot be read, so that its operations are unknown. */
export interface BrokenPath {
  path: string;
  cause: string;
}

function operationsAt(document: ApiDocument, path: string, item: JsonObject): Operation[] {
  return Object.entries(item).flatMap(([key, value]) => {
    const method = METHODS.find((it) => it === key.toUpperCase());
    if (!method || !isObject(value)) return [];

    const own = document.resolved(value);
    const servers = document.isSwagger
      ? upgradeServers(document.root, own)
      : [own, item, document.root].map((it) => objectsIn(it.servers)).find((it) => it.length > 0);

    return {
      method,
      path,
      route: `${method} ${path}`,
      id: textIn(own.operationId),
      tags: textsIn(own.tags),
      servers: servers ?? [],
      written: {
        ...(!own.summary &&
          !own.description && { summary: item.summary, description: item.description }),
        security: document.root.security,
        ...own,
        parameters: [...listIn(item.parameters), ...listIn(own.parameters)],
      },
    };
  });
}

export function operationsOf(document: ApiDocument) {
  const operations: Operation[] = [];
  const broken: BrokenPath[] = [];

  for (const [path, item] of Object.entries(objectIn(document.root.paths))) {
    if (path.startsWith('x-')) continue;

    try {
      operations.push(...operationsAt(document, path, document.resolved(item)));
    } catch (error) {
      broken.push({ path, cause: messageOf(error) });
    }
  }
  return { operations, broken };
}

/** An operation's parameters and body, in OpenAPI 3's form. Throws if one of them cannot be read. */
export function requestOf(document: ApiDocument, { written }: Operation) {
  // An operation's own parameter replaces that of its path item.
  const byPlace = new Map<string, JsonObject>();

  for (const parameter of objectsIn(written.parameters).map(document.resolved)) {
    const name = textIn(parameter.name) ?? (parameter.in === 'body' ? 'body' : undefined);
    if (!name && isTrue(parameter.required)) throw new Error('a required parameter has no name');
    if (!name) continue;

    const key = parameter.in === 'header' ? name.toLowerCase() : name;
    byPlace.set(`${parameter.in} ${key}`, { ...parameter, name });
  }

  // Swagger's forms are also found in documents that were converted carelessly.
  const all = [...byPlace.values()];
  return {
    parameters: all.filter((it) => !isBodyParameter(it)).map(upgradeParameter),
    body: written.requestBody
      ? document.resolved(written.requestBody)
      : upgradeBody(all, written.consumes ?? document.root.consumes),
  };
}

/** The responses that mean success, in OpenAPI 3's form. Throws if one of them cannot be read. */
export function successesOf(document: ApiDocument, { written }: Operation): JsonObject[] {
  const responses = Object.entries(objectIn(written.responses));
  const successes = responses.filter(([status]) => status.startsWith('2'));
  const produces = written.produces ?? document.root.produces;

  // Beside other responses, `default` describes the errors.
  const isOnlyDefault = responses.length === 1 && responses[0]?.[0] === 'default';

  return (isOnlyDefault ? responses : successes)
    .map(([, response]) => document.resolved(response))
    .map((it) => (document.isSwagger ? upgradeResponse(it, produces) : it));
}
