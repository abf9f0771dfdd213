import type { Dispatcher, Pool } from 'undici';
import { SetupError } from '../contracts/errors.js';
import { isLoopbackUrl } from '../util/urls.js';

/** As in curl, the lower-case name comes first, and `host:port` stands for an http URL. */
function proxyIn(variable: string): string {
  const text = (process.env[variable.toLowerCase()] || process.env[variable] || '').trim();
  const url = text.includes('://') ? text : `http://${text}`;

  // The error of `new URL` would quote the proxy's password.
  if (text && !URL.canParse(url)) {
    throw new SetupError(`${variable}: expected a URL such as http://proxy.example.com:3128`);
  }
  return text && url;
}

const proxies = () => ({ httpProxy: proxyIn('HTTP_PROXY'), httpsProxy: proxyIn('HTTPS_PROXY') });

/** A proxy's loopback is not ours, and plain HTTP is trusted there only since it stays on this machine. */
const mayUseProxy = (url: URL) => !isLoopbackUrl(url) && Object.values(proxies()).some(Boolean);

/** Connects to the origin of a URL, through the proxy that the environment names for it, if any. */
export async function dispatcherFor(url: URL, options: Pool.Options = {}): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent, Pool } = await import('undici');
  if (!mayUseProxy(url)) return new Agent(options);

  return new EnvHttpProxyAgent({
    ...proxies(),
    // Proxies commonly allow a tunnel only to port 443, so plain HTTP does not ask for one.
    proxyTunnel: false,
    // Without a tunnel, this is the only way in which the options reach the connection.
    factory: (origin, given) => new Pool(origin, { ...options, ...given }),
  });
}

/** Like `dispatcherFor`, but all URLs share their connections, and the variables are read once. */
export function sharedDispatchers(options?: Pool.Options): (url: URL) => Promise<Dispatcher> {
  const made: Partial<Record<'proxied' | 'direct', Promise<Dispatcher>>> = {};

  return (url) => {
    const route = mayUseProxy(url) ? 'proxied' : 'direct';
    made[route] ??= dispatcherFor(url, options);
    return made[route];
  };
}

const forFetch = sharedDispatchers();

/** `fetch` that follows the proxy variables. Use it for every address that an operator has set. */
export async function outboundFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const target = new URL(url);
  if (!mayUseProxy(target)) return fetch(url, init);

  // Node's own `fetch` may be of another version of undici than this dispatcher.
  const undici = await import('undici');
  const options = { ...init, dispatcher: await forFetch(target) };
  return (await undici.fetch(url, options as Parameters<typeof undici.fetch>[1])) as Response;
}
