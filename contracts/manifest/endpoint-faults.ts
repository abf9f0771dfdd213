import { isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import type { Path } from '../cel/expression.js';
import { didYouMean } from '../names.js';
import { type Shape, shapeOf } from '../schema/shape.js';
import { expressionsIn, parseTemplate, templateFaults } from '../workflow/template.js';
import { placesToken } from './credential.js';
import {
  bodyFormatOf,
  CONNECTION_HEADERS,
  type Endpoint,
  endpointOf,
  parametersIn,
  textHeadersOf,
} from './endpoint.js';
import { holdsToken, templatesOf, urlPartsOf } from './endpoint-templates.js';
import type { Manifest } from './manifest.js';

/** The hint after an unknown variable names those of a workflow, which an endpoint does not have. */
const WORKFLOW_HINT = /(?<=Unknown variable: \w+) \(.*/;
const ENDPOINT_HINT = ' (a placeholder reads input, or is {{credential}} in a header)';

const hasPlaceholder = (value: unknown) => typeof value === 'string' && value.includes('{{');

function readFault([variable, ...steps]: Path, input: Shape): string | undefined {
  if (variable !== 'input') return `it can read only input; bind a field to ${variable}`;

  let shape = input;
  for (const step of steps) {
    if (shape.item(0).parts.length > 0) return undefined;

    // An open schema allows any name at the top, where a misspelt one would be left out in silence.
    if (!(shape === input ? shape.fields.has(step) : shape.allows(step))) {
      return `input_schema has no field ${step}${didYouMean(step, shape.fields)}`;
    }
    shape = shape.field(step);
  }
  return undefined;
}

function placeholderFaults(place: string, template: unknown, input: Shape): string[] {
  if (holdsToken(template)) {
    // `credentialFaults` reports a token in the URL.
    return place === 'endpoint.url' ? [] : [`${place}: {{credential}} can go only in a header`];
  }

  const unsound = templateFaults(place, template);
  if (unsound.length > 0) return unsound.map((it) => it.replace(WORKFLOW_HINT, ENDPOINT_HINT));

  return expressionsIn(parseTemplate(template)).flatMap(({ text, reads }) => {
    const fault = reads.map((path) => readFault(path, input)).find(Boolean);
    return fault ? `${place}: {{${text}}}: ${fault}` : [];
  });
}

function* urlFaults(endpoint: Endpoint) {
  const parts = urlPartsOf(endpoint);
  const first = parts.findIndex((part) => typeof part !== 'string');
  const start = parts.slice(0, first).join('');

  // What the variables hold is known only to the runner, which checks this again.
  if (first >= 0 && !/[/?]/.test(start.replace(/\$\{[^}]*\}|:\/\//g, ''))) {
    yield 'endpoint.url: the input cannot choose the scheme or the host; put a / before the first placeholder';
  }

  const placed = parts.flatMap((it) => (isObject(it) && 'parameter' in it ? it.parameter : []));
  for (const name of Object.keys(endpoint.path ?? {})) {
    if (!placed.includes(name)) yield `endpoint.path.${name}: the url has no {${name}}`;
  }

  const stray = parts.find((part) => typeof part === 'string' && /^\{[\w.-]+\}$/.test(part));
  if (stray && (endpoint.method || endpoint.path)) {
    yield `endpoint.url: ${stray} is not in endpoint.path; for a field of the input, write {{input.${`${stray}`.slice(1)}}`;
  }
}

function* headerFaults(endpoint: Endpoint, credential?: string) {
  const { basic_auth } = endpoint;

  for (const [name, { value }] of parametersIn(endpoint.headers)) {
    if (CONNECTION_HEADERS.includes(name.toLowerCase()) && hasPlaceholder(toJson(value))) {
      yield `endpoint.headers.${name}: the input cannot choose this header`;
    }
    if (basic_auth && name.toLowerCase() === 'authorization') {
      yield `endpoint.headers.${name}: basic_auth sets this header; remove one of them`;
    }
  }

  if (Object.values(basic_auth ?? {}).some(hasPlaceholder)) {
    yield 'endpoint.basic_auth: it takes variables, and no placeholders';
  }
  if (basic_auth && credential && !placesToken(textHeadersOf(endpoint))) {
    yield "endpoint.basic_auth: it and the user's token cannot both go in Authorization; remove it, or put {{credential}} in another header";
  }
}

function* bodyFaults(endpoint: Endpoint, input: Shape) {
  const { body, encoding = {} } = endpoint;
  const format = bodyFormatOf(endpoint);
  const hasFields = format === 'form' || format === 'multipart';

  if (format === 'none' && body !== undefined) yield 'endpoint.body: body_format is none';
  if ((format === 'text' || format === 'binary') && body === undefined) {
    yield `endpoint.body: missing; a ${format} body needs one, such as "{{input.content}}"`;
  }
  if (hasFields && body !== undefined && !isObject(body)) {
    if (parseTemplate(body).kind !== 'placeholder') {
      yield `endpoint.body: expected the fields of the ${format} body, or one placeholder`;
    }
  }

  const fields = isObject(body) ? new Set(Object.keys(body)) : body === undefined && input.fields;

  for (const [name, { file, filename, content_type, style }] of Object.entries(encoding)) {
    const place = `endpoint.encoding.${name}`;

    if (!hasFields) yield `${place}: only a form or a multipart body has an encoding`;
    else if (fields && !fields.has(name))
      yield `${place}: the body has no such field${didYouMean(name, fields)}`;
    else if (format === 'form' && (file || filename || content_type))
      yield `${place}: a form has no files or content types; use body_format: multipart`;
    else if (filename && !file) yield `${place}: a filename needs file: true`;
    else if (file && style) yield `${place}: a file has no style`;
  }
}

/** What is wrong with an endpoint that its schema cannot tell. */
export function endpointFaults(manifest: Manifest): string[] {
  if (!manifest.endpoint) return [];

  const endpoint = endpointOf(manifest);
  const input = shapeOf(manifest.input_schema);

  const unsound = templatesOf(endpoint).flatMap((it) => placeholderFaults(...it, input));
  if (unsound.length > 0 || holdsToken(endpoint.url)) return unsound;

  return [
    ...urlFaults(endpoint),
    ...headerFaults(endpoint, manifest.credential),
    ...bodyFaults(endpoint, input),
  ];
}
