import type { Static } from '@sinclair/typebox';
import type { Bus } from '../../bus/connection/connection.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { CREDENTIAL_REQUESTS, Flow, Link } from '../../contracts/messages/credential.js';
import { randomHex } from '../../util/ids.js';
import type { JsonObject } from '../../util/json.js';
import { isLoopbackUrl } from '../../util/urls.js';
import type { Grant, Holder, Tokens } from './grant.js';
import type { Grants } from './grants.js';
import type { OpenClient } from './oauth-client.js';
import { labelOf, type Secrets } from './secrets.js';
import { isIdFor, Tickets } from './tickets.js';
import type { NamedUpstream, Upstreams } from './upstreams.js';

type Request<Op extends 'begin' | 'finish'> = Static<(typeof CREDENTIAL_REQUESTS)[Op]>;

interface FlowState {
  browser: string;
  /** The upstream's `grantHash` when the user was shown what they agree to. */
  hash: string;
  verifier: string;
  redirect_uri: string;
}

const forbidden = (message: string) => failure('FORBIDDEN', message);

/**
 * Takes a user from a link to a grant. The gateway shows the pages and says who has signed in.
 * All else is decided and kept here, so any gateway can finish what another began.
 */
export class Flows {
  readonly links: Tickets;
  readonly #flows: Tickets<FlowState>;

  constructor(
    bus: Bus,
    private readonly needs: {
      upstreams: Upstreams;
      grants: Grants;
      secrets: Secrets;
      openClient: OpenClient;
    },
  ) {
    this.links = new Tickets(bus, 'link');
    this.#flows = new Tickets(bus, 'flow');
  }

  /** Where users reach the pages, if this agent is the gateway that serves them. */
  addressFor(gateway: string): Outcome<{ url: string }> {
    const { connect } = this.needs.upstreams;
    return connect?.gateway === gateway
      ? { ok: true, data: { url: connect.url } }
      : forbidden(`mesh.yaml does not name ${gateway} as connect.gateway.`);
  }

  /** Where this holder can connect. Another agent's user ids may mean other people than the issuer's. */
  #pagesFor({ agent, user }: Holder): Outcome<string> {
    const { connect } = this.needs.upstreams;
    if (!connect) return forbidden('mesh.yaml has no connect section, so there is no link.');

    if (agent !== connect.gateway && !connect.agents?.includes(agent))
      return forbidden(`connect.agents in mesh.yaml does not list ${agent}, so there is no link.`);
    if (user === undefined && !isLoopbackUrl(new URL(connect.url)))
      return forbidden('The request names no user who could sign in, so there is no link.');

    return { ok: true, data: `${connect.url}/connect` };
  }

  async link(credential: string, holder: Holder, deadline: number): Promise<Outcome<Link>> {
    const pages = this.#pagesFor(holder);
    if (!pages.ok) return pages;

    const link = await this.links.issue({ credential, holder }, deadline);
    if (!link.ok) return link;

    const expires_at = new Date(link.data.expires_at).toISOString();
    return { ok: true, data: { url: `${pages.data}/${link.data.id}`, expires_at } };
  }

  /** Whether `url` leads to the mesh's own page for this holder and `credential`. */
  isLinkFor(holder: Holder, { credential, url }: JsonObject): boolean {
    const pages = this.#pagesFor(holder);
    if (!pages.ok || typeof credential !== 'string' || typeof url !== 'string') return false;

    const start = `${pages.data}/`;
    return (
      this.needs.upstreams.find(credential).ok &&
      url.startsWith(start) &&
      isIdFor(credential, holder, url.slice(start.length))
    );
  }

  async begin(request: Request<'begin'>, deadline: number): Promise<Outcome<Flow>> {
    const { link: id, browser, signed_in } = request;
    const link = await this.links.find(id, deadline);
    if (!link.ok) return link;

    const { credential, holder } = link.data;
    const pages = this.#pagesFor(holder);
    if (!pages.ok) return pages;

    // Otherwise one user could send their link to another, and gain that person's account.
    if (signed_in === false && !isLoopbackUrl(new URL(pages.data)))
      return forbidden('This gateway has no issuer, so it cannot tell who you are.');
    if (signed_in !== false && signed_in !== holder.user)
      return forbidden('This link was made for another user than the one who has signed in.');

    const upstream = this.needs.upstreams.find(credential);
    if (!upstream.ok) return upstream;

    const { kind, title, help, owners, scopes = [], grantHash: hash } = upstream.data;
    const client =
      kind === 'oauth' ? await this.needs.openClient(upstream.data, deadline) : undefined;
    if (client?.ok === false) return client;

    // A path for each provider keeps one from passing off another's code as its own (RFC 9700, 4.4).
    const redirect_uri = `${pages.data}/callback/${credential}`;
    const verifier = randomHex() + randomHex();
    const state = { credential, holder, browser, hash, verifier, redirect_uri };

    const flow = await this.#flows.issue(state, deadline);
    if (!flow.ok) return flow;

    const url = client?.data.authorizationUrl(flow.data.id, verifier, redirect_uri);
    if (url?.ok === false) return url;

    const shown = { credential, title, help, owners, scopes, ...holder };
    return { ok: true, data: { flow: flow.data.id, ...shown, authorization_url: url?.data } };
  }

  async finish(
    request: Request<'finish'>,
    gateway: Holder,
    upstream: NamedUpstream,
    deadline: number,
  ) {
    const { secrets } = this.needs;
    const found = await this.#flows.find(request.flow, deadline);
    if (!found.ok) return found;

    const flow = found.data;
    const pages = this.#pagesFor(flow.holder);
    if (!pages.ok) return pages;

    if (flow.browser !== request.browser) return forbidden('This was begun in another browser.');
    if (flow.credential !== upstream.name || flow.hash !== upstream.grantHash)
      return forbidden('This was begun for another service, or its settings have changed since.');

    const secret = await secrets.open(request.sealed, labelOf(upstream, gateway), deadline);
    if (!secret.ok) return secret;

    const spent = await this.#flows.spend(flow.id, deadline);
    if (!spent.ok) return spent;

    const tokens = await this.#tokensFor(secret.data, request.iss, flow, upstream, deadline);
    return tokens.ok ? this.grant(upstream, flow.holder, tokens.data, deadline) : tokens;
  }

  /** Stores a grant, which ends the link that asked for it. */
  async grant(
    upstream: NamedUpstream,
    holder: Holder,
    tokens: Tokens,
    deadline: number,
  ): Promise<Outcome<Grant>> {
    const grant = await this.needs.grants.add(upstream, holder, tokens, deadline);
    if (grant.ok) await this.links.withdraw(upstream.name, holder, deadline);
    return grant;
  }

  /** `secret` is a pasted key, or the code from the provider. */
  async #tokensFor(
    secret: string,
    iss: string | undefined,
    { verifier, redirect_uri }: FlowState,
    upstream: NamedUpstream,
    deadline: number,
  ): Promise<Outcome<Tokens>> {
    if (upstream.kind === 'api_key') return { ok: true, data: { access: secret } };

    const client = await this.needs.openClient(upstream, deadline);
    if (!client.ok) return client;

    return client.data.isOwnResponse(iss)
      ? client.data.exchange(secret, verifier, redirect_uri)
      : forbidden(`The answer is not from the issuer of ${upstream.name}.`);
  }
}
