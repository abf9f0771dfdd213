import type { Failure, Warning } from '../contracts/answer.js';
import { failure, unsafeToRepeat } from '../contracts/errors.js';
import { type EffectCounts, remainingIn } from '../contracts/messages/effect.js';
import { isObject, type JsonObject } from '../util/json.js';
import { clip } from '../util/text.js';
import { type Effects, type Fate, fateOf } from './effects.js';

const MOST_NAMED = 20;

const IN_WORDS: Record<Fate, string> = {
  undone: 'Undone',
  undoing: 'Still to be undone',
  not_undone: 'Could not be undone',
  unknown: 'May have taken effect',
  no_undo: 'Took effect, with no undo',
};
const FATES = Object.keys(IN_WORDS) as Fate[];

/** What has become of a run's effects, as its caller is told: how many, and the first names. */
export type Report = { counts: EffectCounts } & Partial<Record<Fate, string[]>>;

function add(report: Report, fate: Fate, names: string[], count = names.length): void {
  if (count === 0) return;

  report.counts[fate] = (report.counts[fate] ?? 0) + count;
  report[fate] = [...(report[fate] ?? []), ...names].slice(0, MOST_NAMED);
}

/** `inner` has the reports of the steps that are workflows and have failed, by label. */
export function reportOf(
  effects: Effects,
  { inner = new Map<string, Report>(), hasSucceeded = false } = {},
): Report {
  const report: Report = { counts: {} };

  for (const [label, { counts, ...names }] of inner) {
    for (const fate of FATES) {
      add(report, fate, names[fate]?.map((it) => `${label}/${it}`) ?? [], counts[fate] ?? 0);
    }
  }
  for (const effect of effects.latestFirst) {
    const fate = fateOf(effect, hasSucceeded);
    if (fate) add(report, fate, [effect.label]);
    if (fate === 'not_undone' && effect.isUndoUnknown)
      add(report, 'unknown', [`${effect.label}.undo`]);
  }
  return report;
}

/** Reads a workflow's report back from its error. */
export function reportIn({ error: { details = {} } }: Failure): Report {
  const report: Report = { counts: {} };
  const counts = isObject(details.counts) ? details.counts : {};

  for (const fate of FATES) {
    const [names, count] = [details[fate], counts[fate]];
    if (Array.isArray(names) && typeof count === 'number')
      add(report, fate, names.map(String), count);
  }
  return report;
}

const sentencesOf = (report: Report): string[] =>
  FATES.flatMap((fate) => {
    const names = report[fate];
    if (!names) return [];

    const count = report.counts[fate] ?? 0;
    const rest = count > names.length ? ` and ${count - names.length} more, ${count} in all` : '';
    return `${IN_WORDS[fate]}: ${names.join(', ')}${rest}.`;
  });

/** The part of a failure's message that reports on its steps. Empty if it has none. */
export const reportTextIn = (failed: Failure): string => sentencesOf(reportIn(failed)).join(' ');

/** A failure's details, without any that read as a report. */
export function detailsWithoutReport(failed: Failure): JsonObject | undefined {
  const { details } = failed.error;
  if (!details || !reportTextIn(failed)) return details;

  const isOwn = ([field]: [string, unknown]) => field !== 'counts' && !(field in IN_WORDS);
  return Object.fromEntries(Object.entries(details).filter(isOwn));
}

/** The failure without the report that an inner workflow gave it. */
export function withoutReport(failed: Failure): Failure {
  const said = ` ${reportTextIn(failed)}`;
  if (said === ' ') return failed;

  const details = detailsWithoutReport(failed);
  const message = failed.error.message.replace(said, '');
  return { ok: false, error: { ...failed.error, message, details } };
}

export function withReport(failed: Failure, report: Report): Failure {
  const sentences = sentencesOf(report);
  if (sentences.length === 0) return failed;

  const { error } = failed;
  const details = { ...error.details, ...report };
  const cause = /[.!?]$/.test(error.message) ? error.message : `${error.message}.`;
  const message = [cause, ...sentences].join(' ');
  const reported = failure(error.code, message, { ...error, details });

  // A repeat is unsafe while an undo is pending or has failed, since a later undo would take back
  // what the second run did.
  if (!report.undoing)
    return report.not_undone && error.retryable ? unsafeToRepeat(reported) : reported;

  const suggestion = 'Do not repeat the call yet. Tell the user that it is still being undone.';
  return failure(error.code, message, { retryable: false, suggestion, details });
}

/** For a run that has succeeded because `on_error` took the place of a step with effects. */
export function warningOf({ undone: _undone, ...report }: Report): Warning | undefined {
  if (remainingIn(report.counts) === 0) return undefined;
  return { code: 'EFFECTS_REMAIN', message: clip(sentencesOf(report).join(' '), 2000) };
}

/** Whether a workflow's error says that it had effects, and has undone them all. */
export function isAllUndone(failed: Failure): boolean {
  const { counts } = reportIn(failed);
  return Boolean(counts.undone) && remainingIn(counts) === 0;
}
