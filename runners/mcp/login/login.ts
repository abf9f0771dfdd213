import { SetupError } from '../../../contracts/errors.js';
import { didYouMean } from '../../../contracts/names.js';
import { clip } from '../../../util/text.js';
import { isProtected } from '../../../util/urls.js';
import { readEntry } from '../file/entry.js';
import { readServerFile } from '../file/server-file.js';
import { causeIn } from '../session.js';
import { type SignInOptions, signIn } from './sign-in.js';

const NEEDS_CLIENT = 'Register a client with its provider yourself, and give it with --client-id.';

async function serviceIn(file: string, name: string) {
  const servers = await readServerFile(file);
  const written = servers.find((server) => server.name === name);
  const names = servers.map((server) => server.name);
  if (!written) throw new SetupError(`${file} has no server "${name}"${didYouMean(name, names)}`);

  const { address, account, mask } = await readEntry(written);
  if (!('url' in address)) throw new SetupError(`${name} is a program. Only a url has a sign-in.`);
  if (!account)
    throw new SetupError(`${name} has an Authorization header. Take it out to sign in.`);

  return { service: address, file: account.file, mask };
}

/** Signs the runner in at a server of an `mcpServers` file. Resolves to where the tokens are kept. */
export async function logIn(serverFile: string, name: string, options: SignInOptions) {
  const { service, file, mask } = await serviceIn(serverFile, name);
  if (!isProtected(service.url))
    throw new SetupError(`${name} needs a url with https for a token.`);

  try {
    const login = await signIn(service, await file.read(), options);
    await file.update(async () => login);
    return file.path;
  } catch (error) {
    const cause = clip(mask(causeIn(error)), 500);
    const remedy = /client registration/i.test(cause) ? `\n${NEEDS_CLIENT}` : '';
    throw new SetupError(`Cannot sign in at ${name}: ${cause}${remedy}`);
  }
}

export async function logOut(serverFile: string, name: string): Promise<void> {
  const { file } = await serviceIn(serverFile, name);
  await file.update(async () => undefined);
}
