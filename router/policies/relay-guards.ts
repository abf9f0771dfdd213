// A hosted server's resources may hold the very data that a policy keeps back from its tools. Such a
// policy was written for a tool's input and output, so it cannot simply be applied to a relay. The
// relay is refused instead, until the operator says in the policy what holds for it.

import { expression, type Path } from '../../contracts/cel/expression.js';
import { inputPathsOf } from '../../contracts/input/condition.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { RELAY_TAG, relayOf } from '../../contracts/manifest/relays.js';
import { isHostedTool } from '../../contracts/manifest/tool-text.js';
import { actionsOf, type Policy } from '../../contracts/policies/policy.js';
import { propertiesOf } from '../../contracts/schema/walk.js';
import type { Catalogue } from '../registry/catalogue.js';
import { scopeTest } from '../teams/rights.js';

/** Whether the policy was written with this relay in mind. */
function names({ skills = [], tags = [], except }: Policy, relay: Manifest, server: string) {
  const own = skills.filter((it) => it.startsWith(`${server}.mcp.`));
  return tags.includes(RELAY_TAG) || own.length > 0 || scopeTest({ skills: except })(relay);
}

const pathsRead = new WeakMap<Policy, Path[]>();

/** Whether the policy's condition is about a field of this tool, such as a path. */
function judgesInputOf(policy: Policy, { input_schema }: Manifest): boolean {
  if (!policy.when) return false;

  const paths = pathsRead.get(policy) ?? inputPathsOf(expression(policy.when));
  pathsRead.set(policy, paths);

  const fields = propertiesOf(input_schema);
  return paths.some(([, field]) => field !== undefined && Object.hasOwn(fields, field));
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

    for (const tool of this.#toolsOf(server)) {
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

  #toolsOf(server: string): Manifest[] {
    const prefix = `${server}.`;

    return this.catalogue.names
      .filter((name) => name.startsWith(prefix))
      .flatMap((name) => this.catalogue.versions(name)[0]?.manifest ?? [])
      .filter((it) => isHostedTool(it) && !relayOf(it));
  }
}
