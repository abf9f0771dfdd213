import type { FieldEncoding } from '../../../contracts/manifest/endpoint.js';
import type { JsonObject } from '../../../util/json.js';
import { isTrue, objectIn, textIn } from '../document/values.js';
import type { Draft } from './draft.js';
import { type Media, mediaIn } from './media-types.js';
import { stylingOf } from './parameters.js';
import type { SchemaNode, SchemaReader } from './schema-reader.js';
import { literal, placeholder, sentences } from './text.js';

/** What the runner sends if the endpoint names no `Content-Type`. */
const USUAL_TYPES = /^(application\/(json|x-www-form-urlencoded)$|multipart\/form-data)/i;

const FILE = 'The file in base64, or an object with base64, name and type.';

const isFile = ({ keywords }: SchemaNode) => keywords.format === 'binary';

const fileSchema = (description: unknown) => ({
  type: ['string', 'object'],
  description: sentences(description, FILE),
});

/** Each field that the body can have, also in one branch of a union. */
function fieldsIn(reader: SchemaReader, body: SchemaNode): [string, SchemaNode][] {
  return [body, ...body.branches.map((it) => reader.read(it))].flatMap(({ properties }) =>
    [...properties].map(([name, it]): [string, SchemaNode] => [name, reader.read(it)]),
  );
}

const holdsFiles = (reader: SchemaReader, field: SchemaNode) =>
  [field, ...[field.items, ...field.branches].map((it) => reader.read(it))].some(isFile);

/** A body can be described as JSON and as multipart alike, but only multipart carries its files. */
function chooseMedia(reader: SchemaReader, body: JsonObject): Media | undefined {
  const all = mediaIn(body);
  const hasFiles = ({ schema }: Media) =>
    fieldsIn(reader, reader.read(schema)).some(([, it]) => holdsFiles(reader, it));

  const [first] = all;
  return (first && hasFiles(first) && all.find((it) => it.format === 'multipart')) || first;
}

function encodingOf(reader: SchemaReader, body: SchemaNode, { format, encoding }: Media) {
  const entries = fieldsIn(reader, body).map(([name, field]): [string, FieldEncoding] => {
    const written = objectIn(encoding[name]);
    const type = /^[\w.+-]+\/[\w.+-]+$/.exec(textIn(written.contentType) ?? '')?.[0];
    const isScalar = ['string', 'integer', 'number', 'boolean'].includes(`${field.keywords.type}`);
    const styling = (isScalar ? {} : stylingOf(written, 'query')) as FieldEncoding;

    if (format === 'multipart') {
      // A part has no default style, so one that the document states is kept even if it is `form`.
      const isStyled = !isScalar && (written.style === 'form' || written.explode === true);
      const own = holdsFiles(reader, field)
        ? { file: true }
        : { ...(isStyled && { style: 'form' as const }), ...styling };
      return [name, { ...own, ...(type && { content_type: type }) }];
    }
    return [
      name,
      !isScalar && type?.endsWith('json') && !written.style ? { style: 'json' } : styling,
    ];
  });

  const stated = entries.filter(([, it]) => Object.keys(it).length > 0);
  return stated.length > 0 ? Object.fromEntries(stated) : undefined;
}

/** Tells a model how to pass the files of a multipart body. */
function withFileFields(reader: SchemaReader, body: SchemaNode): SchemaNode {
  const properties = [...body.properties].map(([name, schema]): [string, unknown] => {
    const field = reader.read(schema);
    const { type, description } = field.keywords;

    if (!holdsFiles(reader, field)) return [name, schema];
    return [
      name,
      field.items ? { type, description, items: fileSchema(undefined) } : fileSchema(description),
    ];
  });
  return { ...body, properties: new Map(properties) };
}

/** Whether the body's fields can stand beside the parameters, which is easier for a model. */
function canSpread({ reader, input }: Draft, body: SchemaNode): boolean {
  const types = [body.keywords.type ?? 'object'].flat();
  const names = [...body.properties.keys(), ...body.required];
  const onlyRequires = (branch: SchemaNode) =>
    [...branch.properties.keys()].every((it) => body.properties.has(it)) &&
    branch.branches.length === 0;

  return (
    types.includes('object') &&
    body.properties.size > 0 &&
    body.branches.every((it) => onlyRequires(reader.read(it))) &&
    !names.some((it) => input.properties.has(it))
  );
}

/** How the body is sent, and what the caller gives for it. */
function contentOf(reader: SchemaReader, media: Media) {
  const node = reader.read(media.schema);
  const { description } = node.keywords;
  const isForm = media.format === 'form' || media.format === 'multipart';

  if (media.format === 'binary' || (isFile(node) && media.format !== 'text')) {
    return { format: 'binary' as const, node: reader.read(fileSchema(description)) };
  }
  if (media.format === 'text' || (media.format === 'form' && node.keywords.type === 'string')) {
    const text = sentences(description, `The whole body, as ${media.type ?? 'text'}.`);
    return { format: 'text' as const, node: reader.read({ type: 'string', description: text }) };
  }
  return {
    format: media.format,
    node: media.format === 'multipart' ? withFileFields(reader, node) : node,
    encoding: isForm ? encodingOf(reader, node, media) : undefined,
  };
}

export function addBody(draft: Draft, body: JsonObject = {}): void {
  const { reader, endpoint, input } = draft;
  const isUsual = ['POST', 'PUT', 'PATCH', 'QUERY'].includes(`${endpoint.method}`);

  const media = chooseMedia(reader, body);
  const content = media && contentOf(reader, media);

  // Stripe gives every operation a body, which for most is an object that may have no field.
  const isEmpty =
    content?.node.properties.size === 0 && content.node.additionalProperties === false;
  if (!media || !content || (isEmpty && !isTrue(body.required))) {
    if (isUsual) endpoint.body_format = 'none';
    return;
  }

  const { format, node, encoding } = content;
  if (format !== 'json' || !isUsual) endpoint.body_format = format;
  if (encoding) endpoint.encoding = encoding;

  const isImplied = format === media.format && USUAL_TYPES.test(`${media.type}`);
  if (media.type && !isImplied && !/^multipart/i.test(media.type))
    draft.send('headers', 'Content-Type', literal(media.type));

  // A body that is spread is always sent, which a GET must not do unasked.
  const isOptionalInGet =
    endpoint.method === 'GET' && !isTrue(body.required) && node.required.length === 0;
  if (canSpread(draft, node) && !isOptionalInGet) {
    for (const [name, schema] of node.properties) input.properties.set(name, schema);
    input.additionalProperties = node.additionalProperties;
    input.faults.push(...node.faults);

    // Most documents leave `required` out of a body that they do require.
    if (body.required !== false) input.required.push(...node.required);
    return;
  }

  const description = textIn(body.description) ?? node.keywords.description;
  const isRequired = isTrue(body.required) || (body.required !== false && node.required.length > 0);
  const { default: _, readOnly: __, ...keywords } = node.keywords;
  const text = ['binary', 'text'].includes(format)
    ? sentences(textIn(body.description), keywords.description)
    : description;

  endpoint.body = placeholder(
    draft.addField('body', 'request', isRequired, {
      ...node,
      keywords: { ...keywords, description: text },
    }),
  );
}
