import { twinsAmong } from './confusion-rules.js';
import type { Reading } from './read-folders.js';
import type { Finding, Surroundings } from './rule.js';
import { RULES } from './rules.js';

/** Holds every manifest to every rule. */
export function findingsIn(
  { files, refusals }: Reading,
  known: Omit<Surroundings, 'neighbours' | 'twins'>,
): Finding[] {
  const neighbours = new Map(files.map(({ manifest }) => [manifest.name, manifest]));
  const surroundings = { ...known, neighbours, twins: twinsAmong(neighbours) };

  const findings = files.flatMap(({ file, manifest }) =>
    Object.entries(RULES).flatMap(([rule, check]) =>
      [...check(manifest, surroundings)].map((it) => ({ file, rule, ...it })),
    ),
  );
  return [...refusals, ...findings];
}
