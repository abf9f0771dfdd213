import { type Static, Type } from '@sinclair/typebox';
import { Closed, OneOf, Text } from '../fields.js';

/** The runner sets these on every request, so a manifest cannot. */
export const RESERVED_HEADERS = [
  'traceparent',
  'x-trace-id',
  'x-timeout-ms',
  'idempotency-key',
  'content-length',
  'transfer-encoding',
];

/** These choose the server or steer the connection, so the input cannot fill them. */
export const CONNECTION_HEADERS = [
  'host',
  'connection',
  'keep-alive',
  'upgrade',
  'expect',
  'te',
  'proxy-authorization',
];

/** OpenAPI's names, with `tabDelimited` for Swagger's `tsv` and `json` for a JSON `content`. */
const PAIR_STYLES = [
  'form',
  'spaceDelimited',
  'pipeDelimited',
  'tabDelimited',
  'deepObject',
  'json',
] as const;
const TEXT_STYLES = ['simple', 'spaceDelimited', 'pipeDelimited', 'tabDelimited', 'json'] as const;
const PATH_STYLES = [...TEXT_STYLES, 'label', 'matrix', 'segments'] as const;

export type Style = (typeof PAIR_STYLES)[number] | (typeof PATH_STYLES)[number];

/** How an array or an object becomes text. */
export interface Styling {
  style?: Style;
  explode?: boolean;
}

export interface Parameter extends Styling {
  /** A template. */
  value: unknown;
}

const styling = <Name extends Style>(styles: readonly Name[]) => ({
  style: Type.Optional(OneOf(...styles)),
  explode: Type.Optional(Type.Boolean()),
});

const Parameters = <Name extends Style>(styles: readonly Name[]) =>
  Type.Record(
    Type.String(),
    Type.Union([
      Type.String(),
      Type.Number({ 'x-exact': true }),
      Type.Boolean(),
      Closed({ value: Type.Unknown(), ...styling(styles) }),
    ]),
  );

/** How one field of a form or a multipart body is sent. */
const FieldEncoding = Closed({
  ...styling(PAIR_STYLES),
  file: Type.Optional(Type.Boolean()),
  filename: Type.Optional(Text),
  content_type: Type.Optional(Text),
});
export type FieldEncoding = Static<typeof FieldEncoding>;

const optional = Type.Partial(
  Type.Object({
    method: OneOf('GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'TRACE', 'QUERY'),
    path: Parameters(PATH_STYLES),
    query: Parameters(PAIR_STYLES),
    headers: Parameters(TEXT_STYLES),
    cookies: Parameters(PAIR_STYLES),
    basic_auth: Closed({ user: Type.String(), password: Type.Optional(Type.String()) }),

    body: Type.Unknown(),
    body_format: OneOf('json', 'form', 'multipart', 'text', 'binary', 'none'),
    encoding: Type.Record(Type.String(), FieldEncoding),

    response_format: OneOf('json', 'text', 'binary', 'auto'),
    response_headers: Type.Array(Text, { minItems: 1, maxItems: 64 }),
  }),
);

const FullEndpoint = Closed({ url: Text, ...optional.properties });

/** The request that a call to an HTTP skill becomes, and how its response is read. */
export type Endpoint = Static<typeof FullEndpoint>;

/** A URL alone stands for `{url}`. */
export const EndpointSource = Type.Union([Text, FullEndpoint]);

export const endpointOf = ({ endpoint = '' }: { endpoint?: string | Endpoint }): Endpoint =>
  typeof endpoint === 'string' ? { url: endpoint } : endpoint;

/** The parameters of one section, each in its long form. */
export const parametersIn = (
  section: Endpoint['path' | 'query' | 'headers'] = {},
): [string, Parameter][] =>
  Object.entries(section).map(([name, it]) => [
    name,
    typeof it === 'object' && 'value' in it ? it : { value: it },
  ]);

/** The headers that are written as one text, which is where `{{credential}}` can stand. */
export const textHeadersOf = ({ headers }: Endpoint): Record<string, string> =>
  Object.fromEntries(
    parametersIn(headers).flatMap(([name, { value }]) =>
      typeof value === 'string' ? [[name, value]] : [],
    ),
  );

export function bodyFormatOf({ method = 'POST', body, body_format }: Endpoint) {
  const hasBody = body !== undefined || ['POST', 'PUT', 'PATCH', 'QUERY'].includes(method);
  return body_format ?? (hasBody ? 'json' : 'none');
}
