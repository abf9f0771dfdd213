import type { Manifest } from '../../contracts/manifest/manifest.js';
import { callsIn, everyStep, type Step } from '../../contracts/workflow/workflow.js';
import type { Lookup } from './data-flow.js';

/** The first chain of steps that leads back to this workflow. */
export function cycleFaults({ name, workflow }: Manifest, lookup: Lookup): string[] {
  const visited = new Set<Manifest>();

  function search(steps: Step[], chain: string[]): string[] | undefined {
    for (const call of callsIn(steps)) {
      if (call.skill === name) return [...chain, name];

      const skill = lookup(call);
      if (!skill?.workflow || visited.has(skill)) continue;
      visited.add(skill);

      const cycle = search(skill.workflow.steps, [...chain, skill.name]);
      if (cycle) return cycle;
    }
    return undefined;
  }

  const cycle = search(workflow?.steps ?? [], [name]);
  return cycle ? [`it forms a cycle, ${cycle.join(' → ')}`] : [];
}

/** The skills that these steps can reach, through nested workflows too. */
export function reached(steps: Step[], lookup: Lookup, found = new Set<Manifest>()): Manifest[] {
  for (const call of callsIn(steps)) {
    const skill = lookup(call);
    if (!skill || found.has(skill)) continue;

    found.add(skill);
    if (skill.workflow) reached(skill.workflow.steps, lookup, found);
  }
  return [...found];
}

export const repeats = (step: Step) => 'for_each' in step;

/**
 * Finds task keys that concurrent steps would both write. Duplicate step ids are already refused
 * with the manifest, so a clash involves a skill's `context.writes`.
 */
export function parallelWriteFaults(steps: Step[], lookup: Lookup): string[] {
  const writesOf = (step: Step) =>
    reached([step], lookup).flatMap((it) => it.context?.writes ?? []);
  const keysOf = (step: Step) =>
    new Set([...writesOf(step), ...everyStep([step]).flatMap((it) => it.id ?? [])]);

  return everyStep(steps).flatMap((step) => {
    const ofBranches = step.parallel?.flatMap((branch) => [...keysOf(branch)]) ?? [];
    const ofItems = repeats(step) && step.concurrency !== 1 ? writesOf(step) : [];

    return [
      ...ofBranches
        .filter((key, at) => ofBranches.indexOf(key) < at)
        .map((key) => `parallel steps both write the task's key ${key}`),
      ...ofItems.map(
        (key) => `step ${step.id}: every item writes the task's key ${key}; set concurrency: 1`,
      ),
    ];
  });
}

/**
 * Finds a task key that is both a step's id and written by a skill. The run would take that skill's
 * write for a conflict, and store no more results.
 */
export function sharedKeyFaults(steps: Step[], lookup: Lookup): string[] {
  const ids = new Set(everyStep(steps).map(({ id }) => id));

  return reached(steps, lookup).flatMap(({ name, context }) =>
    (context?.writes ?? [])
      .filter((key) => ids.has(key))
      .map((key) => `step ${key} and ${name} both write the task's key ${key}; change the id`),
  );
}
