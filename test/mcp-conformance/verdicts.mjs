import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';

const readYaml = (...path) => parse(readFileSync(join(...path), 'utf8'));

/** A check that misses a SHOULD is a warning to the suite. Here it fails too. */
const isFault = ({ status }) => status === 'FAILURE' || status === 'WARNING';

/** The scenarios of the skills extension, which the suite's requirements leave out. */
export const extraScenarios = ({ role, revision }) =>
  role === 'server' && revision === '2026-07-28'
    ? ['directory', 'enumeration', 'manifest'].map((it) => `sep-2640-skills-${it}`)
    : [];

/** The checks that each scenario of a run did not pass, by the scenario's name. */
export function faultsIn(results) {
  const entries = globSync('**/checks.json', { cwd: results }).map((file) => [
    dirname(file).replace(/^server-|-\d{4}-\d\d-\d\dT[\d-]+Z$/g, ''),
    JSON.parse(readFileSync(join(results, file), 'utf8')).filter(isFault),
  ]);
  return new Map(entries);
}

/** How many of the scenarios that a revision requires have passed, and what differs from the list. */
export function judge({ suite, role, revision }, faults) {
  const requirements = readYaml(suite, 'requirements', `${revision}.yaml`);
  const required = requirements[role];
  const optional = requirements.not_scored
    .filter(({ leg }) => leg === role)
    .map((it) => it.scenario);
  const listed = readYaml(import.meta.dirname, 'expected-failures.yaml')[role].flatMap(
    ({ scenarios }) => scenarios,
  );
  const surprises = [];

  for (const name of [...required, ...optional, ...extraScenarios({ role, revision })]) {
    const found = faults.get(name);
    const entries = listed.filter((entry) => entry.split(':')[0] === name);
    const covers = (entry, { id }) => entry === name || entry === `${name}:${id}`;

    if (!found) surprises.push(`${name} did not run`);
    for (const fault of found ?? []) {
      if (!entries.some((entry) => covers(entry, fault)))
        surprises.push(`${name}:${fault.id} failed: ${fault.errorMessage ?? fault.description}`);
    }
    for (const entry of entries) {
      if (found && !found.some((fault) => covers(entry, fault)))
        surprises.push(`${entry} passes; take it off the list`);
    }
  }

  const passed = required.filter((name) => faults.get(name)?.length === 0);
  return { score: `${passed.length} of ${required.length}`, surprises };
}
