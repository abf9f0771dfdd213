import { RE2JS } from 're2js';
import { messageOf } from '../../errors.js';
import { runsUnderTimer } from './budget.js';
import { isAmbiguous, mayBacktrack, toRe2, withStrictEscapes } from './syntax.js';

export interface Pattern {
  test(text: string): boolean;
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const inJavaScript = (source: string) =>
  attempt(() => new RegExp(source, 'u')) ??
  attempt(() => new RegExp(withStrictEscapes(source), 'u'));

/**
 * Compiles a pattern with RE2. A valid JavaScript pattern keeps its JavaScript meaning. Others,
 * such as `(?i)a` or `[[:alpha:]]`, are read as RE2 reads them.
 */
function inRe2(source: string, flags = 0): RE2JS | undefined {
  const native = inJavaScript(source);
  const spelt = native ? toRe2(native.source) : isAmbiguous(source) ? undefined : source;

  return spelt === undefined ? undefined : attempt(() => RE2JS.compile(spelt, flags));
}

const stepsOf = (linear: RE2JS | undefined, text: string) =>
  linear ? linear.programSize() * text.length : Infinity;

/** Why a pattern cannot be checked, if it cannot. */
export function patternFault(source: string): string | undefined {
  try {
    return void new RegExp(source, 'u');
  } catch (error) {
    return inJavaScript(source) || inRe2(source) ? undefined : messageOf(error);
  }
}

/**
 * A pattern such as `^(a+)+$` can take JavaScript years, so RE2 matches the patterns that may
 * backtrack. Long texts and lookaround go to JavaScript instead, under a timer. An invalid pattern
 * matches nothing.
 */
export function compilePattern(source: string): Pattern {
  const native = inJavaScript(source);
  if (native && !mayBacktrack(native.source)) return native;

  const linear = inRe2(source);
  return {
    test(text) {
      const engine = runsUnderTimer(stepsOf(linear, text))
        ? (native ?? linear)
        : (linear ?? native);
      return engine?.test(text) ?? false;
    },
  };
}

/** Finds the start and end of each match, with RE2. Throws for a pattern that RE2 cannot take. */
export function compileSearch(source: string): (text: string) => Iterable<[number, number]> {
  const linear = inRe2(source);
  if (!linear)
    throw new Error(
      patternFault(source) ??
        'it cannot be matched in linear time, as with lookaround or a backreference',
    );

  return function* (text) {
    const matcher = linear.matcher(text);
    while (matcher.find()) yield [matcher.start(), matcher.end()];
  };
}

const PRINTABLE_ASCII = /^[ -~]*$/;

/**
 * Compiles a pattern of an external service, whose regex dialect is unknown. It refuses only a text
 * that every dialect would refuse: dialects differ outside printable ASCII, and zod drops a
 * pattern's `i` flag from its schema.
 */
export function compileExternalPattern(source: string): Pattern {
  const exact = isAmbiguous(source) ? undefined : inRe2(source);
  const caseless = exact && inRe2(source, RE2JS.CASE_INSENSITIVE);

  return {
    test: (text) =>
      !exact ||
      !PRINTABLE_ASCII.test(text) ||
      runsUnderTimer(stepsOf(exact, text)) ||
      exact.test(text) ||
      Boolean(caseless?.test(text)),
  };
}
