import { readFile } from 'node:fs/promises';
import querystring from 'node:querystring';
import {
  credsAuthenticator,
  type NodeConnectionOptions,
  nkeyAuthenticator,
} from '@nats-io/transport-node';
import { messageOf, SetupError } from '../../contracts/errors.js';

/** Where none of a group is given, the environment variables of the `nats` CLI stand in. */
export interface Credentials {
  /** A file with an NKey seed, as `skillmesh auth add` writes. Default: `NATS_NKEY`. */
  nkey?: string;
  /** A file with a JWT and its seed. Default: `NATS_CREDS`. */
  creds?: string;
  /** Default: `NATS_USER` and `NATS_PASSWORD`, or those in the server's URL. */
  user?: string;
  password?: string;
  /** Default: `NATS_TOKEN`. */
  token?: string;
  /** PEM files. Default: `NATS_CA`, `NATS_CERT` and `NATS_KEY`. A `tls://` URL also demands TLS. */
  tls?: { ca?: string; cert?: string; key?: string };
}

type Login = Omit<Credentials, 'tls'>;

export async function readSecretFile(what: string, file: string): Promise<string> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    // The message would quote the name, and people do paste the secret where its file belongs.
    const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    throw new SetupError(`Cannot read the ${what} file (${cause}). Give the path of a file.`);
  }
}

function loginIn(server: string): Login {
  const [, first, password] = /^(?:\w+:\/\/)?([^:@,]*)(?::([^,]*))?@/.exec(server) ?? [];
  const decode = (text = '') => querystring.unescape(text);

  return password === undefined
    ? { token: decode(first) }
    : { user: decode(first), password: decode(password) };
}

function loginInEnvironment(): Login {
  const { NATS_NKEY, NATS_CREDS, NATS_USER, NATS_PASSWORD, NATS_TOKEN } = process.env;
  return {
    nkey: NATS_NKEY,
    creds: NATS_CREDS,
    user: NATS_USER,
    password: NATS_PASSWORD,
    token: NATS_TOKEN,
  };
}

async function authenticatorFor({ nkey, creds }: Login) {
  const [what, file] = nkey ? ['nkey', nkey] : ['creds', creds];
  if (!file) return undefined;

  const text = await readSecretFile(what, file);
  const seed = /\bSU[A-Z2-7]{56}\b/.exec(text)?.[0];
  if (!seed) throw new SetupError(`${file} holds no user seed, which starts with SU.`);

  return nkey ? nkeyAuthenticator(Buffer.from(seed)) : credsAuthenticator(Buffer.from(text));
}

async function tlsFor({ tls }: Credentials, server: string) {
  const pem = (what: string, file?: string) =>
    file ? readSecretFile(`TLS ${what}`, file) : undefined;
  const { NATS_CA, NATS_CERT, NATS_KEY } = process.env;

  const ca = await pem('ca', tls?.ca ?? NATS_CA);
  const cert = await pem('cert', tls?.cert ?? NATS_CERT);
  const key = await pem('key', tls?.key ?? NATS_KEY);
  if (!cert !== !key) throw new SetupError('A TLS certificate and its key must be given together.');

  return tls || ca || cert || server.includes('tls://') ? { ca, cert, key } : undefined;
}

const loginFor = (given: Credentials, server: string): Login | undefined =>
  [given, loginIn(server), loginInEnvironment()].find(
    (it) => it.nkey || it.creds || it.user || it.token,
  );

/** Whether a connection with these options shows the server who it is. */
export const hasCredentials = (given: Credentials & { server?: string }): boolean =>
  Boolean(loginFor(given, given.server ?? '') || given.tls?.cert || process.env.NATS_CERT);

/** The part of a connection's options that says who it is, and whom it trusts. */
export async function secure(given: Credentials, server: string): Promise<NodeConnectionOptions> {
  const login = loginFor(given, server) ?? {};

  return {
    authenticator: await authenticatorFor(login),
    user: login.user || undefined,
    pass: login.password,
    token: login.token || undefined,
    tls: await tlsFor(given, server),
  };
}
