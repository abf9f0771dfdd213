// A hosted server's resources may hold the very data that a policy keeps back from its tools. Such a
// policy was written for a tool's input and output, so it cannot simply be applied to a relay. The
// relay is refused instead, until the operator says in the policy what holds for it.

import { expression, type Path } from '../../contracts/cel/expression.js';
import { inputPathsOf } from '../../contracts/input/condition.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { RELAY_TAG, relayOf } from '../../contracts/manifest/relays.js';
import { actionsOf, type Policy } from '../../contracts/policies/policy.js';
import { shapeOf } from '../../contracts/schema/shape.js';
import type { Catalogue } from '../registry/catalogue.js';
import { toolsBeside } from '../registry/relays.js';
import { scopeTest } from '../teams/rights.js';

/** Whether the policy was written with this relay in mind. */
function names({ skills = [], tags = [], except = [] }: Policy, relay: Manifest, server: string) {
  const own = skills.filter((it) => it.startsWith(`${server}.mcp.`));
  return tags.includes(RELAY_TAG) || scopeTest({ skills: [...own, ...except] })(relay);
}

const pathsRead = new WeakMap<Policy, Path[]>();

/**
 * Whether the policy's condition may be about this tool's input. A policy for all skills may well
 * be about others, so it counts only if it reads one of the tool's fields, or the whole input.
 */
function judgesInputOf(policy: Policy, { input_schema }: Manifest): boolean {
  if (!policy.when) return false;

  const paths = pathsRead.get(policy) ?? inputPathsOf(expression(policy.when));
  pathsRead.set(policy, paths);

  if (policy.skills || policy.tags) return paths.length > 0;
  return paths.some(([, field]) => field === undefined || shapeOf(input_schema).fields.has(field));
}

const refusalBy = ({ name }: Policy, server: string): Policy => ({
  name,
  deny: `The policy ${name} guards tools of ${server}, and says nothing of its resources and prompts. To open them, an operator adds "${server}.mcp.*" to its skills or to its except.`,
});

/** Adds to a relay's own policies a refusal for each that guards only its server's tools. */
export class RelayGuards {
  /** The last list for each relay, since the pipeline builds its phases anew for any other. */
  readonly #last = new Map<string, { own: readonly Policy[]; key: string; all: Policy[] }>();

  constructor(
    private readonly catalogue: Pick<Catalogue, 'versions' | 'names'>,
    private readonly covering: (skill: string) => readonly Policy[],
  ) {}

  /** Undefined for a skill that is no relay. */
  of(skill: string): readonly Policy[] | undefined {
    const manifest = this.catalogue.versions(skill)[0]?.manifest;
    const server = manifest && relayOf(manifest)?.server;
    if (!manifest || !server) return undefined;

    const own = this.covering(skill);
    const unmet = new Set<Policy>();

    for (const tool of toolsBeside(manifest, this.catalogue)) {
      for (const policy of this.covering(tool.name)) {
        const guards = actionsOf(policy).some((it) => it !== 'audit');
        if (!guards || unmet.has(policy) || names(policy, manifest, server)) continue;
        if (!own.includes(policy) || judgesInputOf(policy, tool)) unmet.add(policy);
      }
    }
    if (unmet.size === 0) return own;

    const key = [...unmet].map((it) => it.name).join(' ');
    const last = this.#last.get(skill);
    if (last?.own === own && last.key === key) return last.all;

    const refusals = [...unmet].map((it) => refusalBy(it, server));
    const all = [...refusals, ...own.filter((it) => !unmet.has(it))];
    this.#last.set(skill, { own, key, all });
    return all;
  }
}
