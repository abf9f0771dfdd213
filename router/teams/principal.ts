import { Type } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { forUser, type Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { isObject } from '../../util/json.js';

const readUser = reader(Type.Required(Type.Object(forUser)), 'the request');

/** The agent that a subject names, with the user that the body names. */
export function readPrincipal(body: unknown, agent: string): Outcome<Principal> {
  if (!isObject(body) || body.on_behalf_of === undefined) return { ok: true, data: { agent } };

  const request = readUser(body);
  if (!request.ok) return request;

  // Approvals and the cache compare the groups, so their order must not count.
  const { id, groups = [] } = request.data.on_behalf_of;
  return { ok: true, data: { agent, user: { id, groups: [...new Set(groups)].sort() } } };
}
