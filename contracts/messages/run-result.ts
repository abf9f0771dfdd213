import { Type } from '@sinclair/typebox';
import { isObject, type JsonObject, jsonFlaw } from '../../util/json.js';
import { clip } from '../../util/text.js';
import type { EffectReport, Outcome, Warning } from '../answer.js';
import { failure } from '../errors.js';
import { reader } from '../schema/reader.js';
import type { CallContext } from './context.js';
import { RunResult } from './runner.js';

export interface Attempt extends Partial<Pick<EffectReport, 'effect' | 'unfinished'>> {
  outcome: Outcome;
  /** Whether the skill's code may have run. */
  started: boolean;
  warnings?: Warning[];
  queuedMs?: number;
  /** How long the skill had, once it had stopped waiting in its runner. */
  givenMs?: number;
  /** As the runner reported it, unchecked. `addUsage` takes only the valid amounts. */
  usage?: unknown;
  context?: CallContext;
  /** Why no result came: the runner went away, or the deadline passed in silence. */
  silence?: 'lost' | 'late';
  /**
   * The deadline has passed, and the runner has not confirmed that it started the call, which may
   * never have reached it.
   */
  isUnconfirmed?: boolean;
}

const [Success, Failed] = RunResult.anyOf;
const readSuccess = reader(Type.Omit(Success, ['usage']), 'the result');
const readFailed = reader(Type.Omit(Failed, ['usage']), 'the result');

const faulty = (message: string): Attempt => ({
  outcome: failure('OUTPUT_INVALID', message),
  started: true,
});

/** Validates a runner's result and keeps only the known fields, since anyone may write a runner. */
export function readRunResult(value: unknown): Attempt {
  const read = isObject(value) && value.ok === false ? readFailed(value) : readSuccess(value);
  if (!read.ok) return faulty(`The runner's result is malformed. ${read.error.message}`);

  const result = read.data;
  const { context, queued_ms: queuedMs } = result;
  const { usage } = value as JsonObject;
  const flaw = jsonFlaw(result.ok ? result.data : result.error.details) ?? jsonFlaw(context);
  if (flaw) return { ...faulty(`The skill's output holds ${flaw}.`), usage };

  const warnings = result.warnings?.map(({ code, message }) => ({
    code,
    message: clip(message, 500),
  }));
  if (result.ok) {
    const outcome = { ok: true, data: result.data ?? null } as const;
    return { outcome, started: true, warnings, context, queuedMs, usage };
  }

  const { code, message } = result.error;
  const outcome = failure(code, clip(message, 4000), result.error);
  const { started = true, effect, unfinished } = result;
  return { outcome, started, effect, unfinished, warnings, context, queuedMs, usage };
}
