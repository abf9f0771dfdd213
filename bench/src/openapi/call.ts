import type { Operation, Part } from './document.js';
import { FILE_TEXT, flattened, isFile, type Sampling, sampleOf } from './sample.js';

/** It would change the path, the query or a form if it were not encoded. */
const AWKWARD = 'a b/../c?d&e=é%2F+{{x}}${Y}';

/** The mesh or the HTTP client sets these, so they are no input. */
const OWN_HEADERS =
  /^(accept(-encoding)?|authorization|content-(type|length)|host|connection|expect|transfer-encoding|idempotency-key|traceparent|x-trace-id)$/i;

/** The values of one call, by the document's own names. */
export interface Call {
  parameters: Map<Part, unknown>;
  body?: { type: string; media: Part; value: unknown };
}

const PREFERRED = [
  /^application\/json/,
  /json|^\*\/\*|^application\/\*/,
  /urlencoded/,
  /form-data/,
  /^text|xml|yaml/,
  /(?:)/,
];

export const isJson = (type: string) =>
  /json|\*/.test(type) && !/ndjson|jsonl|^(?!application|\*).*\*/.test(type);
export const isForm = (type: string) => /urlencoded|form-data/.test(type);

function bodyOf({ bodies }: Operation, sampling: Sampling): Call['body'] {
  const types = Object.keys(bodies);
  const first = PREFERRED.flatMap((it) => types.filter((type) => it.test(type)))[0];
  if (!first) return undefined;

  const fields = Object.values(flattened(bodies[first]?.schema).properties ?? {}).map((it) =>
    flattened(it),
  );
  const hasFiles = fields.some((it) => isFile(it) || isFile(flattened(it.items)));
  const type = (hasFiles && types.find((it) => it.includes('form-data'))) || first;

  const media = bodies[type] as Part;
  const schema = isForm(type)
    ? ({
        type: 'object',
        ...flattened(media.schema),
        oneOf: undefined,
        anyOf: undefined,
        allOf: undefined,
      } as Part)
    : media.schema;
  // A space cannot be told from the delimiter of a list.
  const hasSpaces = Object.values(media.encoding ?? {}).some((it) => it.style === 'spaceDelimited');
  const text = hasSpaces ? sampling.text.replace(' ', '') : sampling.text;
  return {
    type,
    media,
    value: isJson(type) || isForm(type) ? sampleOf(schema, { ...sampling, text }) : FILE_TEXT,
  };
}

/** Makes up a call from the document: with every parameter and field, or with the required ones. */
export function callFor(operation: Operation, isFull: boolean, isKey: (it: Part) => boolean): Call {
  const { path, parameters, needsBody } = operation;
  const variables = [...path.replace(/#.*/, '').matchAll(/\{\+?([^}]+?)[+*]?\}/g)].map(
    ([, name]) => name,
  );

  const inPath = [...new Set(variables)].map(
    (name) =>
      parameters.find((it) => it.in === 'path' && it.name === name) ??
      ({ name, in: 'path' } as Part),
  );
  const others = parameters.filter(
    (it) => it.in !== 'path' && !isKey(it) && !(it.in === 'header' && OWN_HEADERS.test(it.name)),
  );

  const values = [...inPath, ...others.filter((it) => isFull || it.required)].map(
    (it): [Part, unknown] => {
      const spansSegments =
        it['x-multi-segment'] || it['x-ms-skip-url-encoding'] || /\{\+|[+*]\}/.test(path);
      const text = it.in === 'header' || it.in === 'cookie' || spansSegments ? 'a/b=c' : AWKWARD;
      const schema = it.schema ?? Object.values(it.content ?? {})[0]?.schema;
      const isSplit = /space|label/.test(`${it.style}`);
      return [
        it,
        sampleOf(schema, { isFull: isFull || it.in === 'path', text: isSplit ? 'a&b' : text }),
      ];
    },
  );

  // The mesh takes a body with required fields to be required, unless the document denies it.
  const body = bodyOf(operation, { isFull, text: AWKWARD });
  const hasRequired = (flattened(body?.media.schema).required as string[] | undefined)?.length;
  return {
    parameters: new Map(values),
    body: isFull || needsBody || hasRequired ? body : undefined,
  };
}

/** The call as a skill's input, laid out as the manual says. */
export function inputOf({ parameters, body }: Call, all: Part[], hasBodyField: boolean): object {
  const input: Record<string, unknown> = {};
  const ordered = [
    ...new Set([
      ...[...parameters.keys()].filter((it) => it.in === 'path'),
      ...all.filter((it) => it.in !== 'path'),
    ]),
  ];
  const taken = new Set<string>();

  for (const it of ordered) {
    const name = taken.has(it.name) ? `${it.in}_${it.name}` : it.name;
    taken.add(name);
    if (parameters.has(it)) input[name] = parameters.get(it);
  }
  if (!body) return input;
  return hasBodyField
    ? { ...input, [taken.has('body') ? 'request_body' : 'body']: body.value }
    : { ...input, ...(body.value as object) };
}
