import { AGENT_SKILL_RULES } from './agent-skill-rules.js';
import { twinsAmong } from './confusion-rules.js';
import type { Reading } from './read-folders.js';
import type { Complaint, Finding, LintContext } from './rule.js';
import { RULES } from './rules.js';

type Rules<Subject> = Record<string, (it: Subject, context: LintContext) => Iterable<Complaint>>;

/** Holds every manifest to every rule. */
export function findingsIn(
  { files, refusals }: Reading,
  known: Omit<LintContext, 'neighbours' | 'twins'>,
): Finding[] {
  const neighbours = new Map(files.map(({ manifest }) => [manifest.name, manifest]));
  const context = { ...known, neighbours, twins: twinsAmong(neighbours) };

  function held<Subject>(file: string, subject: Subject, rules: Rules<Subject>): Finding[] {
    return Object.entries(rules).flatMap(([rule, check]) =>
      [...check(subject, context)].map((it) => ({ file, rule, ...it })),
    );
  }

  const findings = files.flatMap(({ file, manifest, bundle }) =>
    bundle ? held(file, bundle, AGENT_SKILL_RULES) : held(file, manifest, RULES),
  );
  return [...refusals, ...findings];
}
