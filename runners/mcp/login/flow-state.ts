import type {
  OAuthClientProvider,
  OAuthDiscoveryState,
  OAuthTokens,
  StoredOAuthClientInformation,
} from '@modelcontextprotocol/client';
import type { Login } from './login-file.js';

/** What the SDK keeps between the two steps of one sign-in. It stays in memory until that has succeeded. */
export class FlowState implements OAuthClientProvider {
  /** The SDK's messages would reach the console unmasked. */
  readonly sdkLogger = {};
  /** Where the person signs in. The first step sets it. */
  page!: URL;
  #verifier!: string;
  #client: StoredOAuthClientInformation | undefined;
  #discovery: OAuthDiscoveryState | undefined;
  #tokens: OAuthTokens | undefined;

  /** Without a `givenClient`, the SDK registers one. */
  constructor(
    private readonly redirect: { url: string; state: string },
    private readonly givenClient: StoredOAuthClientInformation | undefined,
  ) {
    this.#client = givenClient;
  }

  get redirectUrl() {
    return this.redirect.url;
  }

  get clientMetadata() {
    return {
      client_name: 'skillmesh',
      redirect_uris: [this.redirect.url],
      response_types: ['code'],
      grant_types: ['authorization_code', 'refresh_token'],
    };
  }

  state = () => this.redirect.state;
  discoveryState = () => this.#discovery;
  clientInformation = () => this.#client;
  codeVerifier = () => this.#verifier;
  tokens = () => this.#tokens;

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.#discovery = discovery;
  }

  /** The SDK replaces a client whose `issuer` is not the provider that the service now names. */
  saveClientInformation(client: StoredOAuthClientInformation): void {
    const { client_id = client.client_id, issuer } = this.givenClient ?? {};
    if (client.client_id !== client_id)
      throw new Error(`its provider is no longer ${issuer}; if that is right, use --forget first`);

    this.#client = client;
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier;
  }

  redirectToAuthorization(page: URL): void {
    this.page = page;
  }

  saveTokens(tokens: OAuthTokens): void {
    this.#tokens = tokens;
  }

  toLogin(): Login {
    if (!this.#discovery || !this.#client || !this.#tokens)
      throw new Error('the provider gave no token');

    return {
      authorizationServerUrl: this.#discovery.authorizationServerUrl,
      authorizationServerMetadata: this.#discovery.authorizationServerMetadata,
      client: this.#client,
      resource: this.page.searchParams.get('resource') ?? undefined,
      scope: this.page.searchParams.get('scope') ?? undefined,
      tokens: this.#tokens,
    };
  }
}
