import type { Expression, Path } from '../cel/expression.js';
import { shapeOf } from '../schema/shape.js';
import { expressionsIn, parseTemplate } from '../workflow/template.js';
import { TOKEN_PLACEHOLDER } from './credential.js';
import { bodyFormatOf, type Endpoint, endpointOf, parametersIn } from './endpoint.js';
import type { Manifest } from './manifest.js';

/** `{{credential}}` is not CEL, and a text that has it is no template. */
export const holdsToken = (value: unknown): boolean =>
  typeof value === 'string' && TOKEN_PLACEHOLDER.test(value);

/** Every template of an endpoint, with its place in the manifest. */
export function templatesOf(endpoint: Endpoint): [place: string, template: unknown][] {
  const { url, body, encoding } = endpoint;

  const parameters = (['path', 'query', 'headers', 'cookies'] as const).flatMap((section) =>
    parametersIn(endpoint[section])
      .filter(([, { value }]) => !(section === 'headers' && holdsToken(value)))
      .map(([name, { value }]): [string, unknown] => [`endpoint.${section}.${name}`, value]),
  );
  return [
    ['endpoint.url', url],
    ...parameters,
    ['endpoint.body', body],
    ['endpoint.encoding', encoding],
  ];
}

export const expressionsOf = (endpoint: Endpoint): Expression[] =>
  templatesOf(endpoint).flatMap(([, template]) => expressionsIn(parseTemplate(template)));

const readsOf = (endpoint: Endpoint): Path[] => expressionsOf(endpoint).flatMap((it) => it.reads);

/** The fields that a placeholder takes as a whole. `{{input.order.id}}` leaves `order` for the body. */
export const takenFields = (endpoint: Endpoint): Set<string> =>
  new Set(readsOf(endpoint).flatMap((path) => (path.length === 2 ? path.slice(1) : [])));

/** The declared fields that no placeholder reads, even in part. */
export function unreadFields(manifest: Manifest): string[] {
  const reads = readsOf(endpointOf(manifest));
  const isRead = (field: string) => reads.some(([, name = field]) => name === field);

  return [...shapeOf(manifest.input_schema).fields].filter((field) => !isRead(field));
}

/** Where the fields go that no placeholder has taken. */
export function placeOfRemaining(endpoint: Endpoint): 'body' | 'query' | 'nowhere' {
  if (bodyFormatOf(endpoint) === 'none') return endpoint.query ? 'nowhere' : 'query';
  return endpoint.body === undefined ? 'body' : 'nowhere';
}

/** Text as it is written, a placeholder, or the `{name}` of a parameter in `path`. */
export type UrlPart = string | Expression | { parameter: string };

/** A `${VAR}` or a `{name}`. */
const BRACES = /(\$?\{[^{}]*\})/;

export function urlPartsOf({ url, path = {} }: Endpoint): UrlPart[] {
  const template = parseTemplate(url);
  if (template.kind === 'placeholder') return [template.expression];

  const withParameters = (text: string) =>
    text.split(BRACES).map((piece) => {
      const parameter = piece.slice(1, -1);
      return piece === `{${parameter}}` && Object.hasOwn(path, parameter) ? { parameter } : piece;
    });

  return (template.kind === 'text' ? template.parts : [url]).flatMap((part): UrlPart[] =>
    typeof part === 'string' ? withParameters(part) : [part],
  );
}
