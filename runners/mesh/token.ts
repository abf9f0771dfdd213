import { messageOf, SetupError } from '../../contracts/errors.js';
import { readTextFile } from '../folders/text-file.js';

export const TOKEN_VARIABLE = 'SKILLMESH_MESH_TOKEN';

/** A gateway takes no more than this in all headers together. */
const MOST_BYTES = 64 * 1024;

/** Gives the current token, or '' if there is none. What it throws never quotes one. */
export type TokenSource = () => Promise<string>;

export interface TokenOptions {
  /** Gives the token for the other mesh, before each request. Default: `SKILLMESH_MESH_TOKEN`. */
  meshToken?: () => string | Promise<string>;
  /** A file with that token, which is read before each request. */
  meshTokenFile?: string;
}

/** Nothing is cached, so whatever renews a token has only to replace it. */
export function tokenSource({ meshToken, meshTokenFile: file }: TokenOptions): TokenSource {
  if (meshToken && file) throw new SetupError('Give meshToken or meshTokenFile, and not both.');

  const read = file
    ? () => readTextFile(file, MOST_BYTES)
    : (meshToken ?? (() => process.env[TOKEN_VARIABLE] ?? ''));
  const source = file ?? (meshToken ? 'meshToken' : TOKEN_VARIABLE);

  return async () => {
    let token: string;
    try {
      token = (await read()).trim();
    } catch (error) {
      throw new SetupError(`${source}: ${messageOf(error)}`);
    }

    if (/^[!-~]*$/.test(token)) return token;
    throw new SetupError(`${source}: expected the token alone, on one line and without "Bearer"`);
  };
}
