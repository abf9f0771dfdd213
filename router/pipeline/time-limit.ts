import { createContext, Script } from 'node:vm';
import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { eachSchema, type Schema } from '../../contracts/schema/walk.js';

const LONGEST_CHECK_MS = 200;
/** One skill's checks get this share of the router's time, beyond a reserve. */
const SHARE = 0.25;
const RESERVE_MS = 400;
/** A check this quick costs no more than the rest of its call, and is not counted. */
const QUICK_MS = 2;

const sandbox = createContext({ check: undefined });
const runCheck = new Script('check()');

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

/** Undefined if it was cut short. Time in which the process was not running does not count. */
function withinLimit<Result>(check: () => Result): { result: Result } | undefined {
  for (;;) {
    const before = process.cpuUsage();
    sandbox.check = check;

    try {
      return { result: runCheck.runInContext(sandbox, { timeout: LONGEST_CHECK_MS }) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      if (process.cpuUsage(before).user / 1000 > LONGEST_CHECK_MS / 10) return undefined;
    } finally {
      sandbox.check = undefined;
    }
  }
}

/**
 * A pattern such as `^(a+)+$` can take years on a short text. Checks against such a schema are cut
 * short, and a skill that takes more than its share of the router is refused until it has paid it back.
 */
export function timeLimited<Args extends unknown[], Result>(
  schema: Schema | undefined,
  check: (...args: Args) => Result,
  tooSlow: () => Failure,
): (...args: Args) => Result | Failure {
  if (!schema || !hasRiskyPattern(schema)) return check;
  let paidUpAt = 0;

  return (...args) => {
    const startedAt = performance.now();
    const retry_after_ms = Math.ceil(paidUpAt - startedAt - RESERVE_MS / SHARE);
    if (retry_after_ms > 0) {
      return failure('OVERLOADED', "This skill's schema takes too long to check.", {
        retry_after_ms,
      });
    }

    const checked = withinLimit(() => check(...args));
    const tookMs = performance.now() - startedAt;

    if (tookMs > QUICK_MS)
      paidUpAt = Math.max(paidUpAt, startedAt) + Math.min(tookMs, LONGEST_CHECK_MS) / SHARE;
    return checked ? checked.result : tooSlow();
  };
}
