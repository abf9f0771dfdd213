import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { CREDENTIAL_REQUESTS, type CredentialStatus } from '../../contracts/messages/credential.js';
import { namesOf, type Principal } from '../../contracts/messages/user.js';
import { byOperation } from './by-operation.js';
import type { Credentials } from './credentials.js';
import type { Grant, Holder } from './grant.js';
import { labelOf } from './secrets.js';
import type { NamedUpstream } from './upstreams.js';

/** How long a request waits for the store. It may wait for a provider too. */
const STORE_WAIT_MS = 12_000;

interface Sender {
  holder: Holder;
  deadline: number;
}

function statusOf({ name, kind, title }: NamedUpstream, grant?: Grant): CredentialStatus {
  const connected = grant !== undefined;
  return { credential: name, kind, title, connected, granted_at: grant?.granted_at };
}

const asStatus = (upstream: NamedUpstream, grant: Outcome<Grant | undefined>) =>
  grant.ok ? ({ ok: true, data: statusOf(upstream, grant.data) } as const) : grant;

const isPersonal = ({ kind }: NamedUpstream) => kind !== 'client_credentials';

/** Answers `skill.credential`. No answer holds a token. */
export function credentialsForAgents({ upstreams, grants, secrets, flows }: Credentials) {
  /** For a request about one upstream that users connect. */
  const about =
    <Request extends { credential: string }>(
      handle: (upstream: NamedUpstream, sender: Sender, request: Request) => Promise<Outcome>,
    ) =>
    (request: Request, sender: Sender) => {
      const upstream = upstreams.find(request.credential);
      if (!upstream.ok) return upstream;

      return isPersonal(upstream.data)
        ? handle(upstream.data, sender, request)
        : failure('REQUEST_INVALID', `${request.credential} is the mesh's own, not a user's.`);
    };

  const onlyGateway =
    <Request>(handle: (request: Request, sender: Sender) => Outcome | Promise<Outcome>) =>
    (request: Request, sender: Sender) => {
      const address = flows.addressFor(sender.holder.agent);
      return address.ok ? handle(request, sender) : address;
    };

  const handle = byOperation<typeof CREDENTIAL_REQUESTS, Sender>(CREDENTIAL_REQUESTS, {
    async list(_, { holder, deadline }) {
      const reading = upstreams.all.filter(isPersonal).map(async (it) => {
        const upstream = upstreams.find(it.name);
        return upstream.ok ? asStatus(it, await grants.find(it, holder, deadline)) : upstream;
      });
      const read = await Promise.all(reading);
      const credentials = read.flatMap((it) => (it.ok ? it.data : []));

      return read.find((it) => !it.ok) ?? { ok: true, data: { credentials } };
    },

    link: about(({ name }, { holder, deadline }) => flows.link(name, holder, deadline)),

    sealing_key: about((upstream, { holder, deadline }) =>
      secrets.sealingKey(labelOf(upstream, holder), deadline),
    ),

    set: about(async (upstream, { holder, deadline }, { sealed }) => {
      if (upstream.kind !== 'api_key')
        return failure('REQUEST_INVALID', `${upstream.name} takes no key. Ask for a link.`);

      const key = await secrets.open(sealed, labelOf(upstream, holder), deadline);
      if (!key.ok) return key;

      return asStatus(
        upstream,
        await flows.grant(upstream, holder, { access: key.data }, deadline),
      );
    }),

    async revoke({ credential }, { holder, deadline }) {
      // What mesh.yaml no longer names can still be revoked, but a misspelt name must not pass for that.
      const upstream = upstreams.find(credential);
      if (!upstreams.hasSecretKey) return upstream;

      const revoked = await grants.revoke(credential, holder, 'holder', deadline);
      return revoked.ok && revoked.data.revoked === 0 && !upstream.ok ? upstream : revoked;
    },

    gateway: (_, { holder }) => flows.addressFor(holder.agent),

    begin: onlyGateway((request, { deadline }) => flows.begin(request, deadline)),

    finish: onlyGateway(
      about(async (upstream, { holder, deadline }, request) =>
        asStatus(upstream, await flows.finish(request, holder, upstream, deadline)),
      ),
    ),
  });

  return (body: unknown, principal: Principal) =>
    handle(body, { holder: namesOf(principal), deadline: performance.now() + STORE_WAIT_MS });
}
