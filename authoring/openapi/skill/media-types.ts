import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import type { JsonObject } from '../../../util/json.js';
import { objectIn } from '../document/values.js';

type Format = Exclude<Endpoint['body_format'], 'none' | undefined>;

/** In order of preference. */
const FORMATS: [RegExp, Format][] = [
  [/^application\/json\s*(;|$)/i, 'json'],
  [/^[^*]+[/+]json\s*(;|$)/i, 'json'],
  [/^application\/(\*\+json|\*$)|^\*\/\*/i, 'json'],
  [/^application\/x-www-form-urlencoded/i, 'form'],
  [/^multipart\/form-data/i, 'multipart'],
  [/^text\/|[/+-](xml|yaml|ndjson|jsonl|graphql|sql|jwt)\s*(;|$)/i, 'text'],
  [/^application\/x-amz-json/i, 'json'],
  [/(?:)/, 'binary'],
];

export interface Media {
  /** Undefined for a range such as `image/*`, and for what cannot stand in a header. */
  type: string | undefined;
  format: Format;
  schema: unknown;
  encoding: JsonObject;
}

/** The media types of a body or a parameter, with the one that suits a model best first. */
export function mediaIn({ content }: JsonObject): Media[] {
  return Object.entries(objectIn(content))
    .map(([written, media]) => {
      const type = written.trim();
      const rank = FORMATS.findIndex(([pattern]) => pattern.test(type));
      const { schema, encoding } = objectIn(media);

      return {
        rank,
        type: /^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/.test(type) ? type : undefined,
        format: FORMATS[rank]?.[1] ?? 'binary',
        schema,
        encoding: objectIn(encoding),
      };
    })
    .sort((a, b) => a.rank - b.rank);
}
