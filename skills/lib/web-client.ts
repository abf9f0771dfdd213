import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { SkillError } from 'skillmesh';
import type { Agent, Response } from 'undici';
import { type AddressPolicy, addressPolicy } from './address-policy.js';
import { readText, type TextResponse } from './web-response.js';

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

export interface WebConfig {
  allow: string;
  max_bytes: string;
  request_timeout_ms: string;
}

type Resolver = (host: string) => Promise<LookupAddress[]>;

/** Fetches text from the public web, and from nothing private that its config does not allow. */
export class WebClient {
  readonly #permits: AddressPolicy;
  readonly #maxBytes: number;
  readonly #timeoutMs: number;
  readonly #resolve: Resolver;
  #agent: Agent | undefined;

  constructor(config: WebConfig, resolve: Resolver = (host) => lookup(host, { all: true })) {
    this.#permits = addressPolicy(config.allow);
    this.#maxBytes = positiveInteger(config, 'max_bytes');
    this.#timeoutMs = positiveInteger(config, 'request_timeout_ms');
    this.#resolve = resolve;
  }

  /** Refuses all that can be refused without the network. A host name is judged when dialled. */
  target(text: string, base?: URL): URL {
    const url = URL.parse(text, base?.href);
    if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
      const what = base ? `The redirect from ${base.host}` : 'The URL';
      throw new SkillError('URL_INVALID', `${what} is not a plain http or https address.`, {
        suggestion: 'Use a whole URL such as https://example.com/page, with no user or password.',
      });
    }

    // The URL parser has already turned forms such as 0x7f.1 into ordinary addresses.
    const host = url.hostname.replace(/^\[|\]$/g, '');
    if (isIP(host) && !this.#permits(host, host)) throw notAllowed(host);
    return url;
  }

  async get(text: string, accept: string, deadline: AbortSignal): Promise<TextResponse> {
    let url = this.target(text);
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    const signal = AbortSignal.any([deadline, timeout]);

    try {
      for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        const response = await this.#request(url, accept, signal);
        try {
          const location = response.headers.get('location');
          if (location === null || !REDIRECT_STATUSES.has(response.status)) {
            return await readText(response, this.#maxBytes);
          }
          // Header values arrive as Latin-1, but servers write a location in UTF-8.
          url = this.target(Buffer.from(location, 'latin1').toString(), url);
        } finally {
          // An unread body would hold its connection. One that broke off has nothing to release.
          await response.body?.cancel().catch(() => {});
        }
      }
    } catch (error) {
      deadline.throwIfAborted();
      if (!timeout.aborted) throw explain(error, url);
      const message = `${url.host} did not finish answering within ${this.#timeoutMs} ms.`;
      throw new SkillError('UPSTREAM_TIMEOUT', message, {
        retryable: true,
        suggestion: 'Try again later, or use another source.',
      });
    }

    throw new SkillError('TOO_MANY_REDIRECTS', `Gave up after ${MAX_REDIRECTS} redirects.`, {
      suggestion: 'The page may need cookies or a login. Use another source.',
    });
  }

  async close(): Promise<void> {
    await this.#agent?.destroy();
  }

  async #request(url: URL, accept: string, signal: AbortSignal): Promise<Response> {
    // Loaded on first use, because a skill with config is set up while its runner starts.
    const { Agent, fetch } = await import('undici');
    this.#agent ??= new Agent({ connect: { lookup: this.#lookup, autoSelectFamily: true } });

    const headers = { accept, 'user-agent': 'skillmesh' };
    return fetch(url, { dispatcher: this.#agent, redirect: 'manual', headers, signal });
  }

  // This is the socket's own look-up, so the addresses that are checked are the ones dialled.
  readonly #lookup: LookupFunction = (host, _options, done) => {
    this.#permittedAddresses(host).then(
      (addresses) => done(null, addresses),
      (error) => done(error, []),
    );
  };

  async #permittedAddresses(host: string): Promise<LookupAddress[]> {
    const found = await this.#resolve(host);
    const permitted = found.filter(({ address }) => this.#permits(host, address));
    if (permitted.length === 0) throw notAllowed(host);
    return permitted;
  }
}

function positiveInteger(config: WebConfig, key: keyof WebConfig): number {
  if (/^[1-9]\d{0,8}$/.test(config[key])) return Number(config[key]);
  throw new Error(`${key} must be a whole number from 1 to 999999999, not "${config[key]}".`);
}

function notAllowed(host: string): SkillError {
  return new SkillError('ADDRESS_NOT_ALLOWED', `${host} is not on the public internet.`, {
    suggestion: 'Use a public URL, or ask the operator to add this host to SKILLMESH_FETCH_ALLOW.',
  });
}

/** fetch says only "fetch failed" and keeps the reason in `cause`. */
function explain(error: unknown, url: URL): SkillError {
  const reason = error instanceof Error && error.cause ? error.cause : error;
  if (reason instanceof SkillError) return reason;

  const { code, message } = reason as NodeJS.ErrnoException;
  return new SkillError('UPSTREAM_UNREACHABLE', `Could not read ${url.host}: ${code ?? message}.`, {
    // An unknown name or a bad certificate will not mend by itself.
    retryable: /^(ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|E\w+UNREACH|UND_ERR_(SOCKET|CONNECT))/.test(
      code ?? '',
    ),
    suggestion: 'Check the host name and port, or use another source.',
  });
}
