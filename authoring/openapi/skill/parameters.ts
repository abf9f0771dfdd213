import {
  CONNECTION_HEADERS,
  type Parameter,
  RESERVED_HEADERS,
  type Styling,
} from '../../../contracts/manifest/endpoint.js';
import type { JsonObject } from '../../../util/json.js';
import { isTrue, textIn } from '../document/values.js';
import type { Draft } from './draft.js';
import { mediaIn } from './media-types.js';
import { hasHeader, SECTIONS } from './security.js';
import { literal, literalInUrl, placeholder, sentences } from './text.js';
import { referenceTo, variableName } from './variable.js';

type Place = keyof typeof SECTIONS;

const DELIMITED = ['spaceDelimited', 'pipeDelimited', 'tabDelimited'];

/** The styles of each place, other than its default. */
const STYLES: Record<Place, string[]> = {
  path: [...DELIMITED, 'label', 'matrix'],
  query: [...DELIMITED, 'deepObject'],
  header: DELIMITED,
  cookie: [...DELIMITED, 'deepObject'],
};

/** The runner, the HTTP client or the body decides these. */
const NOT_FOR_CALLERS = [
  ...RESERVED_HEADERS,
  'accept',
  'accept-encoding',
  'content-type',
  ...CONNECTION_HEADERS,
];

/** Only what differs from the defaults of its place. */
export function stylingOf({ style: written, explode }: JsonObject, place: Place): Styling {
  const style = STYLES[place].includes(`${written}`) ? (written as Styling['style']) : undefined;
  const byDefault = !style && (place === 'query' || place === 'cookie');
  const differs = typeof explode === 'boolean' && explode !== byDefault && style !== 'deepObject';

  return { ...(style && { style }), ...(differs && { explode }) };
}

/** Adds a parameter to the input, and gives what the endpoint says about it. */
function addField(draft: Draft, parameter: JsonObject, place: Place): Parameter {
  const name = `${parameter.name}`;
  const [media] = mediaIn(parameter);
  const node = draft.reader.read(media?.schema ?? parameter.schema);

  const isRequired = place === 'path' || isTrue(parameter.required);
  const description = textIn(parameter.description) ?? node.keywords.description;
  const { default: usual, readOnly: _, ...keywords } = node.keywords;

  // The mesh lets a caller leave out a field with a default, but a required one must be sent.
  const hint = isRequired && textIn(usual) && `Usually ${usual}.`;
  const field = draft.addField(name, place, isRequired, {
    ...node,
    keywords: {
      ...keywords,
      description: sentences(description, hint),
      ...(!isRequired && { default: usual }),
      ...(isTrue(parameter.deprecated) && { deprecated: true }),
    },
  });

  const isScalar = ['string', 'integer', 'number', 'boolean'].includes(`${node.keywords.type}`);
  const styling = isScalar && place !== 'path' ? {} : stylingOf(parameter, place);
  return { value: placeholder(field), ...(media?.format === 'json' ? { style: 'json' } : styling) };
}

const shortForm = (parameter: Parameter) =>
  Object.keys(parameter).length > 1 ? parameter : `${parameter.value}`;

/** The ways in which GitHub, Azure and OpenAPI say that a path parameter holds slashes. */
const SPANS_SEGMENTS = ['x-multi-segment', 'x-ms-skip-url-encoding', 'allowReserved'];

/** The path as a template. Each of its variables becomes a field, even one that is not declared. */
export function pathTemplate(draft: Draft, written: string, parameters: JsonObject[]): string {
  const templates = new Map<string, string>();

  function templateOf(variable: string): string {
    const name = variable.replace(/^\+|[+*]$/g, '');
    const parameter = parameters.find(
      (it) => it.in === 'path' && [variable, name].includes(`${it.name}`),
    );
    const sent = addField(draft, { schema: { type: 'string' }, ...parameter, name }, 'path');

    if (name !== variable || SPANS_SEGMENTS.some((it) => parameter?.[it] === true))
      sent.style = 'segments';
    if (typeof shortForm(sent) === 'string') return `${sent.value}`;

    const key = name.replace(/\W/g, '_');
    draft.send('path', key, sent);
    return `{${key}}`;
  }

  // A fragment is never sent. Documents use one to list several operations under the same path.
  return written
    .replace(/#.*/s, '')
    .replace(/^(?!\/)/, '/')
    .split(/\{([^{}]+)\}/)
    .map((part, at) => {
      if (at % 2 === 0) return literalInUrl(part);
      if (!templates.has(part)) templates.set(part, templateOf(part));
      return templates.get(part);
    })
    .join('');
}

/** OpenAPI says to ignore these as parameters, but documents rely on them. */
function addSpecialHeader(draft: Draft, name: string, parameter: JsonObject): void {
  const { keywords } = draft.reader.read(parameter.schema);
  const fixed = textIn(keywords.default ?? [keywords.enum].flat()[0]);

  if (name === 'accept' && fixed) draft.send('headers', 'Accept', literal(fixed));
  if (name !== 'authorization') return;

  const variable = {
    name: variableName(draft.prefix, 'authorization'),
    holds: 'the whole value of the Authorization header',
    ...(!isTrue(parameter.required) && { default: '' }),
  };
  draft.variables.push(variable);
  draft.send('headers', 'Authorization', referenceTo(variable));
}

/** Adds the parameters of the query, the headers and the cookies. */
export function addParameters(draft: Draft, parameters: JsonObject[]): void {
  for (const parameter of parameters.filter((it) => it.in !== 'path')) {
    const [name, place] = [`${parameter.name}`, `${parameter.in}` as Place];
    if (!Object.hasOwn(SECTIONS, place))
      throw new Error(`its parameter ${name} is in "${place}", which is unknown`);

    // A security scheme fills it already.
    const isSent =
      place === 'header'
        ? hasHeader(draft.endpoint, name)
        : Object.hasOwn(draft.endpoint[SECTIONS[place]] ?? {}, name);
    if (isSent) continue;

    const header = place === 'header' ? name.toLowerCase() : '';
    if (header === 'authorization' || NOT_FOR_CALLERS.includes(header))
      addSpecialHeader(draft, header, parameter);
    else draft.send(SECTIONS[place], name, shortForm(addField(draft, parameter, place)));
  }
}
