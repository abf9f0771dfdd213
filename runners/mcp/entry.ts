import { resolve } from 'node:path';
import { type Static, Type } from '@sinclair/typebox';
import { SetupError } from '../../contracts/errors.js';
import { Closed, OneOf } from '../../contracts/fields.js';
import { isObject } from '../../contracts/json.js';
import { ManifestSource } from '../../contracts/manifest.js';
import { didYouMean } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import { resolveVariables } from '../config.js';
import { resolveEndpoint } from '../http/target.js';
import { type Mask, maskOf } from '../secrets.js';
import type { Written } from './server-file.js';
import { secretsAmong, secretsInArgs, secretsInUrl } from './written-secrets.js';

const Scalar = Type.Unsafe<string | number | boolean>({ type: ['string', 'number', 'boolean'] });
const Scalars = Type.Record(Type.String(), Scalar);

/** The fields of a manifest that an operator may set. The rest is the server's, or is about code. */
const ForTool = Type.Partial(
  Type.Omit(ManifestSource, [
    ...['version', 'input_schema', 'output_schema', 'errors', 'calls', 'context'],
    ...['isolation', 'config', 'metrics', 'endpoint', 'workflow'],
  ] as const),
);

const Settings = Closed({
  ...Type.Omit(ForTool, ['name', 'title', 'description']).properties,
  tools: Type.Optional(Type.Record(Type.String(), Closed(ForTool.properties))),
});

const Fields = Type.Partial(
  Type.Object({
    type: OneOf('stdio', 'http', 'streamable-http', 'streamableHttp', 'sse'),
    command: Type.String({ pattern: '\\S', 'x-expected': 'a program' }),
    args: Type.Array(Scalar),
    env: Scalars,
    cwd: Type.String(),
    url: Type.String(),
    headers: Scalars,
    disabled: Type.Boolean(),
    disabledTools: Type.Array(Type.String()),
    skillmesh: Settings,
  }),
);
type Fields = Static<typeof Fields>;

const readFields = reader(Fields, 'the server');

export type Address =
  | { command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { url: URL; headers: Record<string, string>; sse: boolean };

/** A server with its variables filled in. `address` holds secrets, so it is never logged. */
export interface Entry {
  name: string;
  origin: string;
  address: Address;
  mask: Mask;
  disabledTools: string[];
  settings: Static<typeof Settings>;
  /** Fields that mean something to another program, or are misspelt. */
  ignored: string[];
}

/** Editors write a variable as `${env:NAME}`, and can ask their user for an `${input:NAME}`. */
function textOf(value: string | number | boolean): string {
  const text = `${value}`.replace(/\$\{env:(?=\w)/g, '${');
  if (!text.includes('${input:')) return text;

  throw new SetupError(`nobody is there to answer an \${input:…}; use a \${VARIABLE}`);
}

const textsOf = (values: Static<typeof Scalars> = {}) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, textOf(value)]));

function program({ command = '', args = [], env, cwd = '' }: Fields, dir: string) {
  const { resolved, values } = resolveVariables('it', {
    command: textOf(command).trim(),
    args: args.map(textOf),
    env: textsOf(env),
    cwd: textOf(cwd),
  });
  const secrets = [...values, ...secretsAmong(resolved.env), ...secretsInArgs(resolved.args)];

  return { address: { ...resolved, cwd: resolve(dir, resolved.cwd) }, secrets };
}

function service({ url: written = '', headers: given, type }: Fields) {
  const endpoint = { url: textOf(written), headers: textsOf(given) };
  const { url, headers, secrets } = resolveEndpoint(endpoint, {
    whole: 'it',
    url: 'url',
    headers: 'headers',
  });

  const sse = type ? type === 'sse' : url.pathname.endsWith('/sse');

  return {
    address: { url, headers, sse },
    secrets: [...secrets, ...secretsAmong(headers), ...secretsInUrl(url)],
  };
}

/** Undefined for a server that is switched off. Throws a `SetupError`, which quotes no secret. */
export function readEntry({ name, entry, file, dir }: Written): Entry | undefined {
  if (isObject(entry) && entry.disabled === true) return undefined;

  const read = readFields(entry);
  if (!read.ok) throw new SetupError(read.error.message);

  const fields = read.data;
  const known = Object.keys(Fields.properties);
  const ignored = Object.keys(fields)
    .filter((key) => !known.includes(key))
    .map((key) => `${key}${didYouMean(key, known)}`);

  if (!fields.command === !fields.url) {
    const hint = ignored[0] ? `; it has ${ignored.join(', ')}` : '';
    throw new SetupError(`expected either a command or a url${hint}`);
  }

  const { address, secrets } = fields.command ? program(fields, dir) : service(fields);

  return {
    name,
    origin: `${file}: ${name}`,
    address,
    mask: maskOf(secrets, { keepWords: true }),
    disabledTools: fields.disabledTools ?? [],
    settings: fields.skillmesh ?? {},
    ignored,
  };
}
