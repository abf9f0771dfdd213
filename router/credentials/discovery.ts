import { LRUCache } from 'lru-cache';
import type { Outcome } from '../../contracts/answer.js';
import { MOST_UPSTREAMS } from '../../contracts/upstream.js';
import type { JsonObject } from '../../util/json.js';
import { isProtected, isSameIssuer, metadataUrls } from '../../util/urls.js';
import { notSetUp, providerDown } from './failures.js';
import { askProvider, isDown } from './provider-http.js';
import type { NamedUpstream } from './upstreams.js';

const KEPT_MS = 60 * 60 * 1000;

export interface Endpoints {
  token: string;
  authorization: string | undefined;
  revocation: string | undefined;
  /** The provider promises to name itself in each authorization response, as in RFC 9207. */
  namesItself: boolean;
}

/** Finds a provider's endpoints. A URL in mesh.yaml comes before the one that its issuer gives. */
export class Discovery {
  readonly #known = new LRUCache<string, JsonObject>({ max: MOST_UPSTREAMS, ttl: KEPT_MS });

  async #metadata(issuer: string, { name }: NamedUpstream): Promise<Outcome<JsonObject>> {
    const known = this.#known.get(issuer);
    if (known) return { ok: true, data: known };

    for (const url of metadataUrls(issuer)) {
      const reply = await askProvider(url);
      if (isDown(reply)) return providerDown(name, reply.status);
      if (reply.status !== 200 || !isSameIssuer(issuer, reply.body.issuer)) continue;

      this.#known.set(issuer, reply.body);
      return { ok: true, data: reply.body };
    }
    return notSetUp(`${issuer}, the issuer of ${name}, publishes no metadata under that name.`);
  }

  async endpointsOf(upstream: NamedUpstream): Promise<Outcome<Endpoints>> {
    const { name, issuer } = upstream;
    const found = issuer ? await this.#metadata(issuer, upstream) : undefined;
    if (found?.ok === false) return found;

    // A provider on the internet must not point the router at a plain port of its own host.
    function discovered(field: string): string | undefined {
      const url = URL.parse(String(found?.ok && found.data[field]));
      const mayBePlain = issuer?.toLowerCase().startsWith('http:');
      return url && (mayBePlain ? isProtected(url) : url.protocol === 'https:')
        ? url.href
        : undefined;
    }

    const token = upstream.token_url ?? discovered('token_endpoint');
    if (!token) return notSetUp(`The issuer of ${name} names no token endpoint with https.`);

    const data = {
      token,
      authorization: upstream.authorization_url ?? discovered('authorization_endpoint'),
      revocation: upstream.revocation_url ?? discovered('revocation_endpoint'),
      namesItself: found?.data.authorization_response_iss_parameter_supported === true,
    };
    return { ok: true, data };
  }
}
