import type { Outcome } from '../../contracts/answer.js';
import { expression } from '../../contracts/cel/expression.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { type Applied, readMeshConfig } from '../../contracts/mesh-config.js';
import { didYouMean } from '../../contracts/names.js';
import type { Policy } from '../../contracts/policies/policy.js';
import { shapeOf } from '../../contracts/schema/shape.js';
import type { Catalogue } from '../registry/catalogue.js';
import { summarise } from '../registry/holds.js';
import type { Resolver } from '../registry/resolver.js';
import { type HookNeeds, hookFault } from './hooks.js';
import { lateApprovalIn, possibleSteps } from './late-approval.js';
import { coverageTest } from './policies.js';

const MOST_WARNINGS = 100;

interface ReviewNeeds extends Pick<HookNeeds, 'identity'> {
  catalogue: Catalogue;
  resolver: Resolver;
}

const hooksOf = ({ before, after }: Policy) =>
  [...new Set([before, after])].flatMap((it) => it ?? []);

/** The fields that a condition reads and that skills do not declare. */
function* undeclaredFields({ when, confirm }: Policy, covered: Manifest[]): Iterable<string> {
  const paths = when ? expression(when).reads : [];
  const fields = paths.flatMap(([variable, field]) => (variable === 'input' && field) || []);
  const declared = covered.map(({ name, input_schema }) => ({
    name,
    fields: shapeOf(input_schema).fields,
  }));

  for (const field of new Set(fields)) {
    const lacking = declared.filter((it) => !it.fields.has(field));
    if (!lacking[0]) continue;

    yield `when reads input.${field}${didYouMean(field, lacking[0].fields)}, which is not declared by ` +
      `${summarise(lacking.map((it) => it.name))}. A call for which that leaves it undecided ${confirm ? 'asks a person' : 'is refused'}`;
  }
}

/** The workflows that cannot wait for an approval of these skills. */
function* lateApprovals(
  covered: Set<string>,
  { catalogue, resolver }: ReviewNeeds,
): Iterable<string> {
  const search = { filter: possibleSteps, isHeld: (it: string) => covered.has(it), resolver };

  for (const name of catalogue.names) {
    const { workflow, async } = catalogue.current(name)?.manifest ?? {};
    const fault = workflow && !async && lateApprovalIn(workflow.steps, search);
    if (fault) yield `in ${name}, ${fault}`;
  }
}

/** What is probably a mistake, though skills that register later may put it right. */
function* doubtsAbout(policy: Policy, needs: ReviewNeeds): Iterable<string> {
  const { catalogue, identity } = needs;
  const coveredBy = (it: Policy) => {
    const covers = coverageTest(it);
    return catalogue.names.filter((name) => covers(catalogue.versions(name)));
  };
  const { name, skills = [], tags = [] } = policy;
  const covered = coveredBy(policy).flatMap((it) => catalogue.current(it)?.manifest ?? []);

  const unknown = [
    ...skills
      .filter((it) => coveredBy({ name, skills: [it] }).length === 0)
      .map((it) => it + didYouMean(it, catalogue.names)),
    ...tags
      .filter((it) => coveredBy({ name, tags: [it] }).length === 0)
      .map((it) => `the tag ${it}`),
  ];
  if (unknown.length > 0) yield `no registered skill matches ${summarise(unknown)}`;
  else if (covered.length === 0) yield 'it covers no registered skill';

  yield* undeclaredFields(policy, covered);
  if (policy.confirm) yield* lateApprovals(new Set(covered.map((it) => it.name)), needs);

  for (const skill of hooksOf(policy)) {
    const hook = catalogue.current(skill)?.manifest;
    const fault = hook
      ? hookFault(hook, policy, identity.checksIdentity)
      : `it is not registered${didYouMean(skill, catalogue.names)}`;
    if (fault) yield `its calls are refused while ${skill} cannot be its hook: ${fault}`;
  }
}

/** Applies a mesh.yaml unless another team could stand in for a hook, and adds warnings about its policies. */
export async function applyReviewed(
  body: unknown,
  needs: ReviewNeeds,
  apply: () => Promise<Outcome<Applied>>,
): Promise<Outcome<Applied>> {
  const config = readMeshConfig(body);
  if (!config.ok) return config;

  const { policies = [] } = config.data;
  const at = policies.findIndex((it) => hooksOf(it).length > 0 && !it.owner);

  if (at >= 0 && needs.identity.checksIdentity) {
    const message = `policies[${at}] (${policies[at]?.name}): owner: missing. Name the team that owns its hook, so that no other team can register a skill of that name in its place.`;
    return failure('REQUEST_INVALID', message);
  }

  const warnings = policies
    .flatMap((policy) =>
      [...doubtsAbout(policy, needs)].map((it) => `Policy ${policy.name}: ${it}.`),
    )
    .slice(0, MOST_WARNINGS);

  const applied = await apply();
  return applied.ok && warnings.length > 0
    ? { ok: true, data: { ...applied.data, warnings } }
    : applied;
}
