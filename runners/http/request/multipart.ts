import type { FieldEncoding } from '../../../contracts/manifest/endpoint.js';
import { asList, isObject, type JsonObject } from '../../../util/json.js';
import { fileIn } from './file.js';
import { fieldSlot, pairMaker } from './parameters.js';
import { isAbsent, textOf } from './styles.js';
import { forField, headerValue, wellFormed } from './unsendable.js';

interface Part {
  name: string;
  filename?: string;
  type?: string;
  bytes: Buffer;
}

/** Escapes as browsers do, and also `\`, with which some servers let a quote be escaped. */
const quoted = (text: string) =>
  `"${wellFormed(text).replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;

function framed({ name, filename, type, bytes }: Part, boundary: string): Buffer[] {
  const file = filename === undefined ? '' : `; filename=${quoted(filename)}`;
  const lines = [
    `--${boundary}`,
    `Content-Disposition: form-data; name=${quoted(name)}${file}`,
    ...(type ? [`Content-Type: ${headerValue(type)}`] : []),
  ];
  return [Buffer.from(`${lines.join('\r\n')}\r\n\r\n`), bytes, Buffer.from('\r\n')];
}

/** `FormData` cannot give a content type to a part that is no file, and it rewrites line breaks. */
export function multipartOf(
  fields: JsonObject,
  declared: string[],
  encoding: Map<string, FieldEncoding>,
) {
  const boundary = `skillmesh-${crypto.randomUUID()}`;
  const pairsFor = pairMaker([...declared, ...Object.keys(fields)], wellFormed);

  function partsOf(name: string, value: unknown): Part[] {
    const { file, filename, content_type, ...styling } = encoding.get(name) ?? {};
    const type = content_type ? textOf(content_type) : undefined;
    const items = asList(value).filter((it) => !isAbsent(it));

    if (file) {
      return items.map(fileIn).map((it) => ({
        name,
        filename: it.name ?? textOf(filename || name),
        type: it.type ?? type ?? 'application/octet-stream',
        bytes: it.bytes,
      }));
    }

    if (styling.style || styling.explode !== undefined) {
      const pairs = pairsFor(fieldSlot(name, styling), value);
      return pairs.map(([key, text]) => ({ name: key, type, bytes: Buffer.from(text) }));
    }

    return items.map((it) => ({
      name,
      type: type ?? (isObject(it) || Array.isArray(it) ? 'application/json' : undefined),
      bytes: Buffer.from(wellFormed(textOf(it))),
    }));
  }

  const chunks = Object.entries(fields).flatMap(([name, value]) =>
    forField(name, () => partsOf(name, value).flatMap((part) => framed(part, boundary))),
  );
  return { boundary, bytes: Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]) };
}
