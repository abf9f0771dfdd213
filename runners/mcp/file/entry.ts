import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { type Static, Type } from '@sinclair/typebox';
import { SetupError } from '../../../contracts/errors.js';
import { Closed, OneOf } from '../../../contracts/fields.js';
import { ManifestSource } from '../../../contracts/manifest/manifest.js';
import type { Offering } from '../../../contracts/manifest/relays.js';
import { didYouMean } from '../../../contracts/names.js';
import { reader } from '../../../contracts/schema/reader.js';
import { outboundFetch } from '../../../platform/outbound.js';
import { isObject } from '../../../util/json.js';
import type { AnyNumber } from '../../../util/numbers.js';
import { resolveVariables } from '../../config/config.js';
import { type Mask, maskOf } from '../../config/secrets.js';
import { resolveEndpoint } from '../../http/target.js';
import { Account } from '../login/account.js';
import { withoutNulls } from '../transports/messages.js';
import type { Address, Program } from './address.js';
import { wordsOf } from './command-line.js';
import { EditorVariables, withHome } from './editor-variables.js';
import { readEnvFile } from './env-file.js';
import type { WrittenServer } from './server-file.js';
import { type UserService, userService } from './user-service.js';
import { secretsAmong, secretsInArgs, secretsInUrl } from './written-secrets.js';

const SCALARS = ['string', 'number', 'boolean'];
const Scalar = Type.Unsafe<string | AnyNumber | boolean>({ type: SCALARS });
/** A null takes a variable or a header away. */
const Scalars = Type.Record(
  Type.String(),
  Type.Unsafe<Static<typeof Scalar> | null>({ type: [...SCALARS, 'null'] }),
);
const TransportName = OneOf('stdio', 'local', 'http', 'streamable-http', 'streamableHttp', 'sse');

/**
 * The manifest fields that an operator may set for a tool. The others come from the server, or
 * apply only to code.
 */
const ForTool = Type.Partial(
  Type.Omit(ManifestSource, [
    ...[
      'version',
      'input_schema',
      'output_schema',
      'external_schemas',
      'errors',
      'calls',
      'context',
    ],
    ...['isolation', 'config', 'metrics', 'endpoint', 'credential', 'workflow'],
  ] as const),
);

const Settings = Closed({
  ...Type.Omit(ForTool, ['name', 'title', 'description']).properties,
  credential: ManifestSource.properties.credential,
  resources: Type.Optional(Type.Boolean()),
  prompts: Type.Optional(Type.Boolean()),
  user_headers: Type.Optional(Type.Record(Type.String(), Type.String())),
  tools: Type.Optional(Type.Record(Type.String(), Closed(ForTool.properties))),
});

const Fields = Type.Partial(
  Type.Object({
    type: TransportName,
    // Cline's name for `type`.
    transportType: TransportName,
    command: Type.String({ pattern: '\\S', 'x-expected': 'a program' }),
    args: Type.Array(Scalar),
    env: Scalars,
    envFile: Type.String(),
    cwd: Type.String(),
    url: Type.String(),
    // Windsurf's name for `url`.
    serverUrl: Type.String(),
    headers: Scalars,
    enabled: Type.Boolean(),
    disabled: Type.Boolean(),
    disabledTools: Type.Array(Type.String()),
    skillmesh: Settings,
  }),
);
type Fields = Static<typeof Fields>;

const readFields = reader(Fields, 'the server');

/** A server with its variables filled in. `address` holds secrets, so it is never logged. */
export interface Entry {
  name: string;
  origin: string;
  address: Address;
  /** Set if calls go out with each user's own token. `address` then serves only to list the tools. */
  forUsers?: UserService;
  /** Set for a service whose entry has no `Authorization` header. `address` sends its token. */
  account?: Account;
  mask: Mask;
  disabledTools: string[];
  settings: Omit<Static<typeof Settings>, 'user_headers' | Offering>;
  /** Whether to host its resources and prompts, where the file says. */
  offerings: Partial<Record<Offering, boolean>>;
  /** Fields that mean something to another program, or are misspelt. */
  ignored: string[];
}

const textsOf = (values: Static<typeof Scalars> = {}) =>
  Object.fromEntries(Object.entries(withoutNulls(values)).map(([name, it]) => [name, `${it}`]));

async function program(fields: Fields, workspace: string, { lookUp }: EditorVariables) {
  const { command = '', args = [], env = {}, envFile = '', cwd = '' } = fields;
  const { resolved, values } = resolveVariables(
    'it',
    {
      command: command.trim(),
      words: wordsOf(command),
      args: args.map(String),
      env: textsOf(env),
      envFile,
      cwd,
    },
    { editor: lookUp },
  );

  const pathOf = (written: string) => resolve(workspace, withHome(written));
  const fromFile = resolved.envFile ? await readEnvFile(pathOf(resolved.envFile)) : {};
  const all = Object.entries({ ...getDefaultEnvironment(), ...fromFile, ...resolved.env });

  // Some editors take a whole command line. It was split first, so a variable's value stays one word.
  const isLine =
    args.length === 0 && !existsSync(resolve(pathOf(resolved.cwd), withHome(resolved.command)));
  const [file = '', ...rest] = isLine ? resolved.words : [resolved.command, ...resolved.args];

  const address: Program = {
    command: withHome(file),
    args: rest.map(withHome),
    env: Object.fromEntries(all.filter(([name]) => env[name] !== null)),
    cwd: pathOf(resolved.cwd),
  };
  const written = [...secretsAmong(fromFile), ...secretsAmong(resolved.env)];

  return { address, secrets: [...values, ...written, ...secretsInArgs(rest)] };
}

function service(fields: Fields, { lookUp }: EditorVariables) {
  const { url, headers, secrets } = resolveEndpoint(
    { url: fields.url || fields.serverUrl || '', headers: textsOf(fields.headers) },
    { whole: 'it', url: 'url', headers: 'headers' },
    { editor: lookUp },
  );

  const type = fields.type ?? fields.transportType;
  const sseFirst = type ? type === 'sse' : url.pathname.endsWith('/sse');

  return {
    address: { url, headers, sseFirst, fetch: outboundFetch },
    secrets: [...secrets, ...secretsAmong(headers), ...secretsInUrl(url)],
  };
}

export const isSwitchedOff = ({ entry }: WrittenServer): boolean =>
  isObject(entry) && (entry.disabled === true || entry.enabled === false);

/** Throws a `SetupError`, which quotes no secret. */
export async function readEntry(written: WrittenServer): Promise<Entry> {
  const { name, entry, file, workspace } = written;

  const read = readFields(isObject(entry) ? withoutNulls(entry) : entry);
  if (!read.ok) throw new SetupError(read.error.message);

  const fields = read.data;
  const known = Object.keys(Fields.properties);
  const ignored = Object.keys(fields)
    .filter((key) => !known.includes(key))
    .map((key) => `${key}${didYouMean(key, known)}`);

  if (!fields.command === !(fields.url || fields.serverUrl)) {
    const hint = ignored[0] ? `; it has ${ignored.join(', ')}` : '';
    throw new SetupError(`expected either a command or a url${hint}`);
  }

  // Were it ignored like any unknown field, users' calls would go out with the runner's own headers.
  if ('credential' in fields) throw new SetupError('credential: move it under skillmesh');

  const variables = new EditorVariables(written);
  const { address, secrets } = fields.command
    ? await program(fields, workspace, variables)
    : service(fields, variables);

  const { user_headers, resources, prompts, ...settings } = fields.skillmesh ?? {};
  const url = fields.url || fields.serverUrl || '';
  const users = userService(
    address,
    { url, credential: settings.credential, user_headers },
    variables,
  );

  const mask = maskOf([...secrets, ...(users?.secrets ?? []), ...variables.secrets], {
    keepWords: true,
  });

  // Users' requests were set up above, from the address that has no account.
  const maySignIn = 'url' in address && !address.headers.authorization;
  const account = maySignIn ? new Account(name, address.url) : undefined;

  return {
    name,
    origin: `${file}: ${name}`,
    address: account ? { ...address, fetch: account.fetch } : address,
    forUsers: users?.service,
    account,
    mask: account ? (text) => mask(account.mask(text)) : mask,
    disabledTools: fields.disabledTools ?? [],
    settings,
    offerings: { resources, prompts },
    ignored,
  };
}
