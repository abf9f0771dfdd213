import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { didYouMean } from '../../contracts/names.js';
import type { Connect, Upstream } from '../../contracts/upstream.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import { withoutEndSlash } from '../../util/urls.js';
import type { Settings } from '../settings.js';
import { scopeTest } from '../teams/rights.js';
import { noSecretKey } from './failures.js';

export interface NamedUpstream extends Upstream {
  name: string;
  title: string;
  /** Stands for the client and the URLs that get secrets. A client secret holds only for these. */
  clientHash: string;
  /** Stands for the client and for what a user agreed to. A grant holds only for these. */
  grantHash: string;
  isOpenTo(manifest: Manifest): boolean;
}

function named(name: string, upstream: Upstream): NamedUpstream {
  const { kind, issuer, token_url, revocation_url, client_id } = upstream;
  const { title = name, owners, skills, scopes = [], resource, params } = upstream;

  const clientHash = sha256(canonicalJson({ issuer, token_url, revocation_url, client_id }));
  const terms = { kind, clientHash, scopes: scopes.toSorted(), resource, params };
  const isListed = skills ? scopeTest({ skills }) : () => true;

  return {
    ...upstream,
    ...{ name, title, clientHash, grantHash: sha256(canonicalJson(terms)) },
    isOpenTo: (manifest) => owners.includes(manifest.owner) && isListed(manifest),
  };
}

/** What mesh.yaml says about credentials now. */
export class Upstreams {
  #byName = new Map<string, NamedUpstream>();
  /** Its `url` has no slash at the end. */
  connect: Connect | undefined;

  constructor(
    settings: Pick<Settings, 'follow'>,
    readonly hasSecretKey: boolean,
  ) {
    settings.follow(({ credentials = {}, connect }) => {
      this.#byName = new Map(Object.entries(credentials).map(([it, all]) => [it, named(it, all)]));
      this.connect = connect && { ...connect, url: withoutEndSlash(new URL(connect.url).href) };
    });
  }

  get areSetUp(): boolean {
    return this.#byName.size > 0;
  }

  get all(): NamedUpstream[] {
    return [...this.#byName.values()];
  }

  find(name: string): Outcome<NamedUpstream> {
    const data = this.#byName.get(name);
    if (data) return this.hasSecretKey ? { ok: true, data } : noSecretKey();

    const hint = didYouMean(name, this.#byName.keys());
    return failure('REQUEST_INVALID', `mesh.yaml has no credential named ${name}${hint}.`);
  }

  /** The same, if this skill may have its tokens. */
  forSkill(manifest: Manifest, name: string): Outcome<NamedUpstream> {
    const upstream = this.#byName.get(name);
    if (upstream?.isOpenTo(manifest)) return this.find(name);

    const why = upstream
      ? `mesh.yaml does not give to this skill of the team ${manifest.owner}`
      : 'is not in mesh.yaml';
    return failure('FORBIDDEN', `${manifest.name} needs the credential ${name}, which ${why}.`);
  }
}
