import {
  auth,
  computeScopeUnion,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
} from '@modelcontextprotocol/client';
import { outboundFetch } from '../../../platform/outbound.js';
import type { Service } from '../file/address.js';
import { listTools, openSession } from '../session.js';
import { Pause } from '../transports/pause.js';
import { FlowState } from './flow-state.js';
import type { Login } from './login-file.js';
import { checkProviderUrl, providerFetch } from './provider-fetch.js';
import { listenForRedirect } from './redirect.js';

export interface SignInOptions {
  /** A client that is registered with the provider. Without one, the runner registers itself. */
  client?: { client_id: string; client_secret?: string };
  /** Asked for besides those that the service names. */
  scope?: string;
  /** The port of the redirect URI. 0 means any. */
  port: number;
  /** Shows the page on which to sign in. */
  onUrl(url: URL): void;
}

type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** What the service asks of a client that has no token. Some ask at once, and some only for the tools. */
async function challengeOf(service: Service): Promise<Challenge> {
  const asked = new AbortController();
  let challenge: Challenge = {};

  const fetch: FetchLike = async (url, init) => {
    const response = await outboundFetch(url, init);
    if (response.status !== 401) return response;

    challenge = extractWWWAuthenticateParams(response);
    asked.abort();
    return response;
  };
  const ignore = () => {};
  const pause = new Pause();
  const options = { signal: asked.signal, pause, onListChanged: ignore, onOutput: ignore };

  try {
    const client = await openSession({ ...service, fetch }, options);
    await listTools(client, options).finally(() => client.close());
  } catch (error) {
    if (!asked.signal.aborted) throw error;
  }
  return challenge;
}

/** The SDK asks for the scopes in a service's metadata only if it is given no other. */
async function scopeInMetadata({ url }: Service, resourceMetadataUrl: URL | undefined) {
  const metadata = await discoverOAuthProtectedResourceMetadata(
    url,
    { resourceMetadataUrl },
    providerFetch(url),
  ).catch(() => undefined);

  return metadata?.scopes_supported?.join(' ');
}

/** Takes a person through MCP's authorization flow, which the SDK carries out. */
export async function signIn(
  service: Service,
  earlier: Login | undefined,
  options: SignInOptions,
): Promise<Login> {
  const { resourceMetadataUrl, scope } = await challengeOf(service);
  const asked = scope || (options.scope && (await scopeInMetadata(service, resourceMetadataUrl)));
  const redirect = await listenForRedirect(options.port);

  // A registered client stays with its provider, so that a service cannot have its secret sent to another.
  const isKnown = earlier?.client.client_id === options.client?.client_id;
  const issuer = isKnown ? earlier?.client.issuer : undefined;

  const state = new FlowState(redirect, options.client && { ...options.client, issuer });
  const flow = {
    serverUrl: service.url,
    resourceMetadataUrl,
    scope: computeScopeUnion(earlier?.scope, asked, options.scope),
    fetchFn: providerFetch(service.url),
  };

  try {
    await auth(state, flow);
    checkProviderUrl(state.page, service.url);

    const answering = redirect.answer();
    options.onUrl(state.page);
    const answer = await answering;

    const authorizationCode = answer.get('code');
    if (!authorizationCode) throw new Error(`the provider answered ${answer.get('error')}`);
    await auth(state, { ...flow, authorizationCode, iss: answer.get('iss') ?? undefined });
    return state.toLogin();
  } finally {
    redirect.close();
  }
}
