import type { Endpoint } from '../../contracts/manifest/endpoint.js';
import { tryParseJson } from '../../util/json-text.js';

type Format = NonNullable<Endpoint['response_format']>;

const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
const TEXT_TYPE =
  /^text\/|^[^;]*[/+-](xml|yaml|(nd)?jsonl?|javascript|urlencoded)\s*(;|$)|charset=/i;

/** Undefined if the bytes are not text in that encoding. */
export function textIn(body: Buffer, type = ''): string | undefined {
  const [, charset = 'utf-8'] = /charset="?([\w-]+)/i.exec(type) ?? [];

  try {
    return new TextDecoder(charset, { fatal: true }).decode(body);
  } catch {
    return undefined;
  }
}

/** JSON is in UTF-8 whatever the content type says. Undefined if the body is not JSON. */
export const jsonIn = (body: Buffer): unknown => tryParseJson(textIn(body) ?? '');

const fileOf = (body: Buffer, type: string) => ({
  base64: body.toString('base64'),
  type: type || 'application/octet-stream',
});

/** For each `response_format`, the output for a body, or undefined if it is not of that format. */
export const READERS: Record<Format, (body: Buffer, type: string) => unknown> = {
  // The content type is not asked first, since services often get it wrong.
  json(body, type) {
    const json = body.length === 0 ? null : jsonIn(body);
    return json === undefined && /^text\/plain/i.test(type) ? textIn(body, type) : json;
  },

  text: textIn,
  binary: fileOf,

  auto(body, type) {
    if (body.length === 0) return null;

    const json = !type || JSON_TYPE.test(type) ? jsonIn(body) : undefined;
    if (json !== undefined) return json;
    return (!type || TEXT_TYPE.test(type) ? textIn(body, type) : undefined) ?? fileOf(body, type);
  },
};
