import { setMaxListeners } from 'node:events';
import { SetupError } from '../contracts/errors.js';
import { type GuardOptions, httpGuard, isLoopback } from '../platform/http-guard.js';
import { withoutEndSlash } from '../util/urls.js';
import { gatewayApp } from './app.js';
import { byGuard, byIssuer } from './auth/authenticate.js';
import { isSecureUrl } from './auth/discovery.js';
import { Issuer, type IssuerOptions } from './auth/issuer.js';
import { withOwnNames } from './auth/resource.js';
import type { SignInClient } from './credentials/sign-in.js';
import { listen } from './http/listener.js';
import { McpEndpoint } from './mcp/http.js';
import { type McpOptions, McpService } from './mcp/service.js';

export interface GatewayOptions extends McpOptions, GuardOptions {
  /** The gateway listens on the first of these that is free. 0 means any port. */
  ports: number[];
  /** Where clients reach it, if not at the address that it listens on. */
  publicUrl?: string;
  /** With one, its tokens take the place of `token`. */
  issuer?: IssuerOptions;
  /** With it, browsers sign in at the issuer to connect accounts. */
  signInClient?: SignInClient;
}

export interface Gateway {
  /** The address that it listens on. */
  url: string;
  needsToken: boolean;
  /** Answers the calls in flight, and then stops. */
  close(): Promise<void>;
}

function checkSettings({ issuer, host, token, tokenVariable, publicUrl }: GatewayOptions): void {
  // A proxy on this machine would pass the guard for anyone, since it may send a loopback Host.
  if (!issuer && !token && publicUrl && !isLoopback(publicUrl)) {
    throw new SetupError(
      `To be reached at ${publicUrl}, give --issuer, or set ${tokenVariable} to a secret.`,
    );
  }
  if (!issuer) return;

  if (!isSecureUrl(issuer.url)) {
    throw new SetupError('--issuer needs a URL with https, or with http on loopback.');
  }
  if (token) {
    throw new SetupError(`With --issuer, only its tokens are taken. Unset ${tokenVariable}.`);
  }
  if (!publicUrl && !isLoopback(host)) {
    throw new SetupError('Clients sign in for a URL. Give theirs with --public-url.');
  }
}

/** Serves the HTTP API and MCP on one port. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { link, log, sessionId, signInClient } = options;

  checkSettings(options);
  const access = options.issuer ?? httpGuard(options);
  const listener = await listen(options.host, options.ports);
  const publicUrl = withoutEndSlash(options.publicUrl ?? listener.url);

  let issuer: Issuer | undefined;
  let authenticate: ReturnType<typeof byGuard>;

  if ('audiences' in access) {
    issuer = new Issuer({ ...access, audiences: withOwnNames(access.audiences, publicUrl) }, log);
    authenticate = byIssuer(issuer, publicUrl);
    // A wrong issuer then shows in the log at once, and not at the first request.
    issuer.metadata().catch(() => {});
  } else {
    authenticate = byGuard(access);
  }

  const stop = new AbortController();
  // Each request that waits listens to it.
  setMaxListeners(0, stop.signal);

  const needsToken = Boolean(issuer ?? options.token);
  const mcp = new McpEndpoint(new McpService(options));
  const parts = {
    link,
    log,
    publicUrl,
    issuer,
    signInClient,
    needsToken,
    sessionId,
    stopping: stop.signal,
  };
  listener.serve(gatewayApp(parts, authenticate, mcp).fetch);

  return {
    url: listener.url,
    needsToken,
    close() {
      stop.abort();
      return listener.close(() => mcp.close());
    },
  };
}
