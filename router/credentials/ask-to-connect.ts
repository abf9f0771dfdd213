import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { namesOf } from '../../contracts/messages/user.js';
import { type Call, inShadow } from '../pipeline/call.js';
import type { Credentials } from './credentials.js';
import { notSetUp } from './failures.js';
import type { NamedUpstream } from './upstreams.js';

/** Tells the caller to have its user connect, with a link if there can be one. */
export async function askToConnect(
  call: Call,
  { name: credential, kind, title }: NamedUpstream,
  { flows }: Pick<Credentials, 'flows'>,
  wasRejected = false,
): Promise<Failure> {
  if (kind === 'client_credentials')
    return notSetUp(`${title} does not accept the token of the mesh's own client.`);

  const state = wasRejected
    ? `${title} no longer accepts the connected account.`
    : `This needs an account at ${title}, and none is connected.`;
  const required = (remedy: string, link?: object) =>
    failure('AUTHORIZATION_REQUIRED', `${state} ${remedy}`, { details: { credential, ...link } });

  if (inShadow(call)) return required('A shadow asks nobody.');

  const link = await flows.link(credential, namesOf(call), call.deadline.at);
  if (link.ok) return required(`Connect one at ${link.data.url} and call again.`, link.data);
  if (link.error.code !== 'FORBIDDEN') return link;

  const other =
    kind === 'api_key' ? ` Set a key with "skillmesh credential set ${credential}".` : '';
  return required(link.error.message + other);
}
