import type { Failure } from '../../contracts/answer.js';
import { eachSchema, type Schema } from '../../contracts/schema/walk.js';
import { limited } from '../../contracts/time-limit.js';

/** Errs on the side of yes. With at most one repeat, tied to the start, matching is linear. */
function mayBacktrack(pattern: string): boolean {
  if (/\\[1-9k]/.test(pattern)) return true;

  const bare = pattern
    .replace(/\\[pPu]\{[^}]*\}|\\./g, 'x')
    .replace(/\[[^\]]*\]/g, 'x')
    .replaceAll('(?', '(');
  const repeats = bare.replace(/x?\{\d+\}/g, '').match(/[*+?{]/g)?.length ?? 0;

  return /\)[*+{]/.test(bare) || repeats > (bare.startsWith('^') && !bare.includes('|') ? 1 : 0);
}

function hasRiskyPattern(schema: Schema): boolean {
  let risky = false;

  eachSchema(schema, ({ pattern, patternProperties, format }) => {
    const patterns = [pattern ?? [], Object.keys(patternProperties ?? {})].flat();
    risky ||= format === 'url' || patterns.some((it) => mayBacktrack(`${it}`));
  });
  return risky;
}

/** A pattern such as `^(a+)+$` can take years on a short text, so checks against one are limited. */
export function timeLimited<Args extends unknown[], Result>(
  schema: Schema | undefined,
  check: (...args: Args) => Result,
  tooSlow: () => Failure,
): (...args: Args) => Result | Failure {
  return schema && hasRiskyPattern(schema) ? limited(check, tooSlow) : check;
}
