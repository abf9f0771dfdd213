import type { Agent, Dispatcher } from 'undici';
import { isLoopbackUrl } from '../util/urls.js';

/** As in curl, the lower-case name comes first, and `host:port` stands for an http URL. */
function proxyIn(variable: string): string {
  const text = (process.env[variable.toLowerCase()] || process.env[variable] || '').trim();
  const url = text.includes('://') ? text : `http://${text}`;

  // The error of `new URL` would quote the proxy's password.
  if (text && !URL.canParse(url)) {
    throw new Error(`${variable}: expected a URL such as http://proxy.example.com:3128`);
  }
  return text && url;
}

const proxies = () => ({ httpProxy: proxyIn('HTTP_PROXY'), httpsProxy: proxyIn('HTTPS_PROXY') });

/** A proxy's loopback is not ours, and plain HTTP is trusted there only since it stays on this machine. */
const mayUseProxy = (url: URL) => !isLoopbackUrl(url) && Object.values(proxies()).some(Boolean);

/** Connects to the origin of a URL, through the proxy that the environment names for it, if any. */
export async function dispatcherFor(url: URL, options: Agent.Options = {}): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');

  // Proxies commonly allow a tunnel only to port 443, so plain HTTP does not ask for one.
  return mayUseProxy(url)
    ? new EnvHttpProxyAgent({ ...options, ...proxies(), proxyTunnel: false })
    : new Agent(options);
}

let shared: Promise<Dispatcher> | undefined;

/** `fetch` that follows the proxy variables. Use it for every address that an operator has set. */
export async function outboundFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const target = new URL(url);
  if (!mayUseProxy(target)) return fetch(url, init);

  shared ??= dispatcherFor(target);
  const undici = await import('undici');

  // Node's own `fetch` may be of another version of undici than this dispatcher.
  const options = { ...init, dispatcher: await shared } as Parameters<typeof undici.fetch>[1];
  return (await undici.fetch(url, options)) as Response;
}
