import { satisfies } from 'semver';
import type { Manifest } from '../../contracts/manifest.js';
import { checkWorkflow } from '../../workflows/check/check.js';
import type { Lookup } from '../../workflows/check/data-flow.js';
import { error, type Surroundings, warning } from './rule.js';

export function* workflowFits(manifest: Manifest, { neighbours, registered }: Surroundings) {
  const flagged = new Map<Manifest, Manifest>();

  /** A workflow that is not registered yet has still to get its flags from its own steps. */
  function withFlags(skill: Manifest): Manifest {
    if (!flagged.has(skill)) {
      flagged.set(skill, skill);
      flagged.set(skill, checkWorkflow(skill, lookup).manifest);
    }
    return flagged.get(skill) ?? skill;
  }

  const lookup: Lookup = ({ skill, version }) => {
    const found = [neighbours.get(skill), registered.get(skill)].find(
      (it) => it && (!version || satisfies(it.version, version)),
    );
    return found && withFlags(found);
  };

  const { faults, unknown } = checkWorkflow(manifest, lookup);
  for (const fault of faults)
    yield error(`${fault}.`, 'Correct this. Until then, no router takes the workflow.');

  for (const name of new Set(
    unknown.map(({ skill, version }) => (version ? `${skill}@${version}` : skill)),
  )) {
    yield warning(
      `It calls ${name}, which is unknown, so what goes to and from it is unchecked.`,
      'Lint its folder along with this one, or name a --server that has it.',
    );
  }
}
