// The benchmark's own reading of a document. It shares no code with the importer.

import { dereference } from '@readme/openapi-parser';

/** The members that the benchmark reads, of any object in a dereferenced document. */
export interface Part {
  name: string;
  in: string;
  type?: string | string[];
  required?: boolean | string[];
  schema?: Part;
  items?: Part;
  requestBody?: Part;
  additionalProperties?: Part | boolean;
  properties?: Record<string, Part>;
  content?: Record<string, Part>;
  encoding?: Record<string, Part>;
  parameters?: Part[];
  allOf?: Part[];
  oneOf?: Part[];
  anyOf?: Part[];
  enum?: unknown[];
  consumes?: string[];
  security?: Record<string, unknown>[];
  [other: string]: unknown;
}

export interface Operation {
  method: string;
  path: string;
  id: unknown;
  /** Those of the path, the query, the headers and the cookies. */
  parameters: Part[];
  /** The body's schema and encoding, by media type. */
  bodies: Record<string, Part>;
  needsBody: boolean;
  /** Any one of these lists of security schemes will do. Undefined if the document never says. */
  security: Part[][] | undefined;
}

const METHODS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options', 'trace'];
const FORMS = ['application/x-www-form-urlencoded', 'multipart/form-data'];

const STYLES: Record<string, string> = {
  ssv: 'spaceDelimited',
  tsv: 'tabDelimited',
  pipes: 'pipeDelimited',
};

const fromSwagger = (it: Part): Part => ({
  ...it,
  schema: it.schema ?? { ...it, required: undefined },
  style: STYLES[`${it.collectionFormat}`],
  explode: it.collectionFormat === 'multi',
});

function swaggerBodies(parameters: Part[], consumes: string[]): Record<string, Part> {
  const body = parameters.find((it) => it.in === 'body');
  const fields = parameters.filter((it) => it.in === 'formData');
  if (body)
    return Object.fromEntries(
      (consumes[0] ? consumes : ['application/json']).map((it) => [it, body]),
    );
  if (fields.length === 0) return {};

  const form = {
    schema: {
      properties: Object.fromEntries(fields.map((it) => [it.name, it.schema])),
      required: fields.filter((it) => it.required).map((it) => it.name),
    },
    encoding: Object.fromEntries(fields.map((it) => [it.name, it])),
  } as Part;

  const stated = FORMS.filter((type) => consumes.some((it) => it.startsWith(type)));
  const types = fields.some((it) => it.type === 'file')
    ? FORMS.slice(1)
    : stated[0]
      ? stated
      : FORMS;
  return Object.fromEntries(types.map((it) => [it, form]));
}

export async function operationsIn(file: string): Promise<Operation[]> {
  const root = (await dereference(file, { resolve: { external: false } })) as unknown as Part;
  const components = root.components as Part | undefined;
  const schemes = (root.securityDefinitions ?? components?.securitySchemes ?? {}) as Record<
    string,
    Part
  >;

  const written = Object.entries(root.paths as Record<string, Part>).flatMap(([path, item]) =>
    METHODS.filter((it) => item[it]).map((method) => ({
      path,
      method,
      item,
      own: item[method] as Part,
    })),
  );
  const statesSecurity = root.security || written.some(({ own }) => own.security);

  return written.map(({ path, method, item, own }) => {
    const listed = [...(item.parameters ?? []), ...(own.parameters ?? [])];
    const unique = [...new Map(listed.map((it) => [`${it.in} ${it.name}`, it])).values()];
    const all = root.swagger ? unique.map(fromSwagger) : unique;
    const ofBody = all.filter((it) => it.in === 'body' || it.in === 'formData');

    return {
      method: method.toUpperCase(),
      path,
      id: own.operationId,
      parameters: all.filter((it) => !ofBody.includes(it)),
      bodies:
        own.requestBody?.content ?? swaggerBodies(ofBody, own.consumes ?? root.consumes ?? []),
      needsBody: [own.requestBody, ...ofBody].some((it) => it?.required),
      security: statesSecurity
        ? (own.security ?? root.security ?? []).map((it) =>
            Object.keys(it).map((name) => schemes[name] ?? ({} as Part)),
          )
        : undefined,
    };
  });
}
