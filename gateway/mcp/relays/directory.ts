import { Type } from '@sinclair/typebox';
import { allSkills } from '../../../agents/all-skills.js';
import type { Client } from '../../../agents/client.js';
import type { Outcome } from '../../../contracts/answer.js';
import {
  LISTING,
  type Listing,
  type Offering,
  RELAY_TAG,
  type Relay,
  relayName,
  relayOf,
} from '../../../contracts/manifest/relays.js';
import type { SkillSummary } from '../../../contracts/messages/agent.js';
import { reader } from '../../../contracts/schema/reader.js';

const readListing = reader(
  Type.Object({ claims: Type.Array(Type.String()), digest: Type.String() }),
  LISTING,
);

interface Offer extends Listing {
  server: string;
  offering: Offering;
  isUp: boolean;
}

/**
 * The hosted servers whose resources or prompts one user may use. Those that are down count too, or
 * another server could answer for their URIs meanwhile.
 */
export class Directory {
  readonly #relays: Set<string>;
  readonly #claimants = new Map<string, string[]>();

  constructor(
    relays: SkillSummary[],
    private readonly offers: Offer[],
  ) {
    this.#relays = new Set(relays.map((it) => it.name));

    for (const { server, offering, claims } of offers) {
      for (const claim of new Set(claims)) {
        this.#claimants.set(`${offering} ${claim}`, [...this.claimants(offering, claim), server]);
      }
    }
  }

  has(server: string, relay: Relay): boolean {
    return this.#relays.has(relayName(server, relay));
  }

  claimants(offering: Offering, claim: string): string[] {
    return this.#claimants.get(`${offering} ${claim}`) ?? [];
  }

  /** Those that are up, in the order of their names. */
  servers(offering: Offering): string[] {
    return this.offers.filter((it) => it.offering === offering && it.isUp).map((it) => it.server);
  }

  /** Changes whenever the list that a client would get does. */
  stateOf(offering: Offering): string {
    const offers = this.offers.filter((it) => it.offering === offering);
    if (!offers.some((it) => it.isUp)) return '';

    return offers.map(({ server, isUp, digest }) => `${server} ${isUp} ${digest}`).join('\n');
  }
}

async function fetchDirectory(mesh: Client): Promise<Outcome<Directory>> {
  const listed = await allSkills(mesh, [RELAY_TAG]);
  if (!listed.ok) return listed;

  const relays = listed.data.filter((it) => it.state !== 'disabled');
  const described = await Promise.all(
    relays.map(async (skill) => {
      const { server, relay } = relayOf(skill) ?? {};
      if (!server || !relay?.endsWith('.list')) return [];

      return { server, relay, isUp: skill.runners > 0, manifest: await mesh.describe(skill.name) };
    }),
  );

  const offers: Offer[] = [];
  for (const { server, relay, isUp, manifest } of described.flat()) {
    // Without one server's claims, its URIs might be taken for another's.
    if (!manifest.ok) return manifest;

    const listing = readListing(manifest.data[LISTING]);
    const { claims = [], digest = '' } = listing.ok ? listing.data : {};
    const offering = relay === 'prompts.list' ? 'prompts' : 'resources';
    offers.push({ server, offering, isUp, claims, digest });
  }
  return { ok: true, data: new Directory(relays, offers) };
}

/** A client's scope is a new object after any change to the mesh, and is shared by users with the same groups. */
const byScope = new WeakMap<object, Promise<Outcome<Directory>>>();

/** The directory of the user for whom `mesh` acts. */
export async function directoryOf(mesh: Client): Promise<Outcome<Directory>> {
  const scope = await mesh.scope();
  if (!scope.ok) return scope;

  const fetching = byScope.get(scope.data) ?? fetchDirectory(mesh);
  byScope.set(scope.data, fetching);

  const directory = await fetching;
  if (!directory.ok) byScope.delete(scope.data);
  return directory;
}
