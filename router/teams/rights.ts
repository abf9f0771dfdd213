import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Agent, Scope } from '../../contracts/mesh-config.js';

/** What one caller may use. */
export interface Rights {
  /** None in a mesh without teams. */
  readonly team?: string;
  /** Why it may not use this skill; undefined if it may. */
  objection(manifest: Manifest): string | undefined;
}

export const UNLIMITED: Rights = { objection: () => undefined };

export const unlisted = (agent: string): Rights => ({
  objection: () => `the agent ${agent} has no team in mesh.yaml`,
});

/** Whether a skill matches any of a scope's names, prefixes or tags. */
export type ScopeTest = (manifest: Pick<Manifest, 'name' | 'tags'>) => boolean;

export function scopeTest({ skills = [], tags = [] }: Scope): ScopeTest {
  const [names, wanted] = [new Set(skills), new Set(tags)];
  const starts = skills.filter((it) => it.endsWith('*')).map((it) => it.slice(0, -1));

  return ({ name, tags }) =>
    names.has(name) ||
    starts.some((it) => name.startsWith(it)) ||
    tags.some((it) => wanted.has(it));
}

/** A scope only narrows what the team may use. */
export function rightsOf({ team, scope }: Agent): Rights {
  const inScope = scope && scopeTest(scope);

  return {
    team,

    objection(manifest) {
      const isOpen =
        manifest.owner === team || manifest.allow?.some((it) => it === team || it === '*');

      if (!isOpen) return `it is not open to the team ${team}`;
      return inScope?.(manifest) === false ? "it is outside this agent's scope" : undefined;
    },
  };
}

/** The rights of an agent as it acts for a user, given the scopes of that user's groups. */
export const withinGroups = (rights: Rights, groups: ScopeTest[]): Rights => ({
  team: rights.team,

  objection: (manifest) =>
    rights.objection(manifest) ??
    (groups.some((allows) => allows(manifest)) ? undefined : "none of the user's groups allows it"),
});
