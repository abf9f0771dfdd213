import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { namesOf } from '../../contracts/messages/user.js';
import { seal } from '../../util/sealed-box.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases, Sending } from '../pipeline/feature.js';
import { notStarted, type Result, withOutcome } from '../pipeline/result.js';
import { askToConnect } from './ask-to-connect.js';
import type { Credentials } from './credentials.js';
import type { UsableGrant } from './grant.js';
import type { NamedUpstream } from './upstreams.js';
import { CREDENTIAL_USE, type CredentialUse, markCallers } from './use.js';

/** A call that has waited longer than this, as for a slot or a retry, reads its grant again. */
const REREAD_MS = 250;

/** How long a runner waits for a renewal, before it is told to ask again. */
const RENEWAL_MS = 5000;

/** Each renewal is a request to the provider, so a runner gets no more than one in this time for a call. */
const RENEWAL_GAP_MS = 1000;

export interface CredentialNeeds {
  credentials: Credentials;
}

/** The caller's grant with a token that works, or the failure that the caller gets. */
async function grantFor(
  call: Call,
  upstream: NamedUpstream,
  credentials: Credentials,
  rejected?: UsableGrant,
): Promise<Outcome<UsableGrant>> {
  const found = await credentials.tokens.get(upstream, namesOf(call), call.deadline.at, rejected);
  if (!found.ok) return found;

  return found.data
    ? { ok: true, data: found.data }
    : askToConnect(call, upstream, credentials, rejected !== undefined);
}

async function update(use: CredentialUse, reading: Promise<Outcome<UsableGrant>>) {
  const read = await reading;
  if (!read.ok) return read;

  use.grant = read.data;
  use.readAt = performance.now();
  return undefined;
}

const cannotReceive = ({ name }: Manifest): Failure =>
  failure('SKILL_UNAVAILABLE', `The runner of ${name} announced no usable public_key.`, {
    retryable: false,
    suggestion: 'Tell the user that the runner must be upgraded before it can get credentials.',
  });

/** Gives a skill's runner the calling user's token, and refuses the call if the user has none. */
export const credential = {
  name: 'credential',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { credentials }: CredentialNeeds): Phases | undefined {
    const { credential: name } = manifest;
    if (!name) return undefined;

    async function addToken(call: Call, use: CredentialUse, { runner, request }: Sending) {
      const upstream = credentials.upstreams.forSkill(manifest, use.upstream.name);
      if (!upstream.ok) return upstream;

      const isStale = performance.now() - use.readAt > REREAD_MS;
      const refusal = isStale && (await update(use, grantFor(call, upstream.data, credentials)));
      if (refusal) return refusal;

      const { public_key = '' } = runner;
      request.credential = await seal(use.grant.tokens.access, public_key).catch(() => undefined);
      return request.credential ? undefined : cannotReceive(manifest);
    }

    async function renew(call: Call, use: CredentialUse, publicKey: string) {
      if (use.renewedAt && performance.now() - use.renewedAt < RENEWAL_GAP_MS)
        return failure('OVERLOADED', "A call's token is renewed at most once a second.");
      use.renewedAt = performance.now();

      const upstream = credentials.upstreams.forSkill(manifest, use.upstream.name);
      if (!upstream.ok) return upstream;

      const deadline = performance.now() + RENEWAL_MS;
      const found = await credentials.tokens.get(upstream.data, namesOf(call), deadline, use.grant);
      if (!found.ok) return found;
      if (!found.data) return failure('AUTHORIZATION_REQUIRED', 'The token cannot be renewed.');

      use.grant = found.data;
      const credential = await seal(found.data.tokens.access, publicKey);
      return { ok: true, data: { credential } } as const;
    }

    return {
      async admit(call) {
        const upstream = credentials.upstreams.forSkill(manifest, name);
        if (!upstream.ok) return upstream;

        if (upstream.data.kind !== 'client_credentials') markCallers(call);
        const grant = await grantFor(call, upstream.data, credentials);
        if (!grant.ok) return grant;

        const use: CredentialUse = {
          upstream: upstream.data,
          grant: grant.data,
          readAt: performance.now(),
          renew: (running, publicKey) => renew(running, use, publicKey),
        };
        return CREDENTIAL_USE.attach(call, use);
      },

      // A fallback is another skill, and a dry run sends nothing to the upstream.
      beforeSend(call, sending) {
        const use = sending.call === call && CREDENTIAL_USE.of(call);
        return use && call.op !== 'dry_run' ? addToken(call, use, sending) : undefined;
      },
    };
  },
} satisfies Feature;

/** A runner answers this when the upstream has said 401. */
const isRejection = ({ outcome, attempt }: Result) =>
  !outcome.ok && outcome.error.code === 'AUTHORIZATION_REQUIRED' && attempt?.started === false;

/**
 * Renews a token that the upstream has refused, and repeats the attempt once. A second refusal
 * leaves the grant stored, since it may be the fault of this one skill.
 */
export const renewToken = {
  name: 'renewToken',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { credentials }: CredentialNeeds): Phases | undefined {
    if (!manifest.credential) return undefined;

    return {
      async wrap(call, next) {
        const use = CREDENTIAL_USE.of(call);
        let result = await next(call);
        if (!use || !isRejection(result)) return result;

        if (!use.wasRejected) {
          use.wasRejected = true;
          const refusal = await update(use, grantFor(call, use.upstream, credentials, use.grant));
          if (refusal) return notStarted(call, refusal);

          result = await next(call);
          if (!isRejection(result)) return result;
        }
        return withOutcome(result, await askToConnect(call, use.upstream, credentials, true));
      },
    };
  },
} satisfies Feature;
