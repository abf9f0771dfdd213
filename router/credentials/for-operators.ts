import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  ADMIN_CREDENTIAL_REQUESTS,
  type GrantSummary,
  type Revoked,
} from '../../contracts/messages/credential.js';
import { byOperation } from './by-operation.js';
import type { Credentials } from './credentials.js';
import { noSecretKey, storeAway } from './failures.js';
import type { Grant, Holder } from './grant.js';
import { labelOf } from './secrets.js';
import type { NamedUpstream } from './upstreams.js';

const MOST_LISTED = 1000;
/** Each is also a request to a provider. */
const MOST_REVOKED = 25;

type Selection = Partial<Pick<GrantSummary, 'credential' | 'agent' | 'user'>>;

const FIELDS = ['credential', 'agent', 'user'] as const;

/** Answers `skill.admin.credential`. An operator can end a grant, but can neither read nor make one. */
export function credentialsForOperators({ upstreams, grants, secrets }: Credentials) {
  async function select(selection: Selection, most: number) {
    if (!upstreams.hasSecretKey) return noSecretKey();

    const matches = (grant: Grant) =>
      FIELDS.every((it) => selection[it] === undefined || selection[it] === grant[it]);
    const found: (Grant & Holder)[] = [];

    try {
      for await (const grant of grants.all()) if (matches(grant) && found.push(grant) > most) break;
    } catch {
      return storeAway();
    }
    return {
      ok: true,
      found: found.slice(0, most),
      more: found.length > most || undefined,
    } as const;
  }

  function summaryOf({ credential, agent, user, granted_at, hash }: Grant & Holder): GrantSummary {
    const upstream = upstreams.find(credential);
    const outdated = !upstream.ok || upstream.data.grantHash !== hash || undefined;
    return { credential, agent, user, granted_at, outdated };
  }

  function withClientSecret(name: string): Outcome<NamedUpstream> {
    const upstream = upstreams.find(name);
    const hasNone =
      upstream.ok && (upstream.data.kind === 'api_key' || upstream.data.client_auth === 'none');

    return hasNone ? failure('REQUEST_INVALID', `${name} has no client secret.`) : upstream;
  }

  return byOperation<typeof ADMIN_CREDENTIAL_REQUESTS, number>(ADMIN_CREDENTIAL_REQUESTS, {
    async list(selection) {
      const selected = await select(selection, MOST_LISTED);
      if (!selected.ok) return selected;

      return { ok: true, data: { grants: selected.found.map(summaryOf), more: selected.more } };
    },

    async revoke(selection, deadline) {
      if (FIELDS.every((it) => selection[it] === undefined))
        return failure('REQUEST_INVALID', 'Name a credential, an agent or a user.');

      const selected = await select(selection, MOST_REVOKED);
      if (!selected.ok) return selected;

      const outcomes = await Promise.all(
        selected.found.map(({ credential, agent, user }) =>
          grants.revoke(credential, { agent, user }, 'operator', deadline),
        ),
      );
      const data: Revoked = { revoked: 0, revoked_at_provider: 0, more: selected.more };

      for (const outcome of outcomes) {
        if (!outcome.ok) return outcome;
        data.revoked += outcome.data.revoked;
        data.revoked_at_provider += outcome.data.revoked_at_provider;
      }
      return { ok: true, data };
    },

    sealing_key({ credential }, deadline) {
      const upstream = withClientSecret(credential);
      return upstream.ok ? secrets.sealingKey(labelOf(upstream.data), deadline) : upstream;
    },

    async set({ credential, sealed }, deadline) {
      const upstream = withClientSecret(credential);
      if (!upstream.ok) return upstream;

      const secret = await secrets.open(sealed, labelOf(upstream.data), deadline);
      return secret.ok ? secrets.setClientSecret(upstream.data, secret.data, deadline) : secret;
    },
  });
}
