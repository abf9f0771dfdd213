import type { Policy } from '../../contracts/policies/policy.js';
import { canonicalJson } from '../../util/json.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Skill } from '../registry/skill.js';
import type { Settings } from '../settings.js';
import { scopeTest } from '../teams/rights.js';
import { RelayGuards } from './relay-guards.js';

export interface PolicyLookup {
  readonly all: readonly Policy[];
  /** In the order of `mesh.yaml`. It is the very same list until the policies or the skill's versions change. */
  covering(skill: string): readonly Policy[];
}

const NONE: readonly Policy[] = [];

export const NO_POLICIES: PolicyLookup = { all: NONE, covering: () => NONE };

/**
 * A policy covers a name, with all its versions. A tag counts if any version has it, so no
 * deploy, rollback or choice of version takes a skill out of a policy. Only `mesh.yaml` can.
 */
export function coverageTest({ skills, tags, except }: Policy) {
  const isListed = skills || tags ? scopeTest({ skills, tags }) : () => true;
  const isExcepted = scopeTest({ skills: except });

  return (versions: readonly Skill[]): boolean =>
    versions.some(({ manifest }) => isListed(manifest) && !isExcepted(manifest));
}

/** The policies of the `mesh.yaml` that was last applied. */
export class Policies implements PolicyLookup {
  all = NONE;
  #tests: { policy: Policy; covers: ReturnType<typeof coverageTest> }[] = [];
  #text = '';
  /** The catalogue makes a new list whenever a skill's versions change. */
  #known = new WeakMap<readonly Skill[], readonly Policy[]>();
  readonly #relays: RelayGuards;

  constructor(
    settings: Pick<Settings, 'follow'>,
    private readonly catalogue: Pick<Catalogue, 'versions' | 'names'>,
  ) {
    this.#relays = new RelayGuards(catalogue, (skill) => this.#listing(skill));

    settings.follow(({ policies = [] }) => {
      const text = canonicalJson(policies);
      if (text === this.#text) return;

      this.#text = text;
      this.all = policies;
      this.#tests = policies.map((policy) => ({ policy, covers: coverageTest(policy) }));
      this.#known = new WeakMap();
    });
  }

  covering(skill: string): readonly Policy[] {
    if (this.#tests.length === 0) return NONE;
    return this.#relays.of(skill) ?? this.#listing(skill);
  }

  #listing(skill: string): readonly Policy[] {
    const versions = this.catalogue.versions(skill);
    let found = this.#known.get(versions);

    if (!found) {
      const policies = this.#tests.filter((it) => it.covers(versions)).map((it) => it.policy);
      found = policies.length > 0 ? policies : NONE;
      this.#known.set(versions, found);
    }
    return found;
  }
}

/** The masks that a stored value was under. If one is gone it may have been renamed, so then all count. */
export function masksNamed(names: readonly string[], { all }: PolicyLookup): Policy[] {
  const masks = all.filter((it) => it.mask);
  const named = masks.filter((it) => names.includes(it.name));
  return named.length < names.length ? masks : named;
}
