import { tooLarge } from '../../bus/messaging/messages.js';
import type { Answer } from '../../contracts/answer.js';
import { afterEffect } from '../../contracts/errors.js';
import { member, quoted } from '../../util/json-members.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { effectReportOf } from '../meshes/report.js';
import type { Call } from './call.js';
import { type Result, withOutcome } from './result.js';

export interface MessageLimit {
  readonly maxPayload: number;
}

export interface EndedCall {
  readonly result: Result;
  readonly durationMs: number;
  /** The output as JSON, from which the answer and `outputSize` are made. Empty for a failure. */
  readonly outputJson: string;
  readonly outputSize: number;
}

/** The skill's name, even if no version of it was found. Undefined if the request named none. */
export const skillNameOf = ({ skill, request }: Call): string | undefined =>
  skill?.manifest.name ?? (request.skill || undefined);

/** The JSON members that say what ran, where and for how long. The answer and the event both have them. */
export function factsJson({ result: { call }, durationMs }: EndedCall): string {
  const { runners } = call.history;

  return (
    member('skill', skillNameOf(call)) +
    member('version', call.skill?.manifest.version) +
    member('runner_id', runners.at(-1)?.record.runner_id) +
    `,"attempts":${runners.length},"duration_ms":${durationMs}`
  );
}

export function answerJson(ended: EndedCall): string {
  const { call, outcome } = ended.result;
  const { id, via } = call.request;
  const { warnings, policies } = call.history;

  return (
    (id === undefined ? '{' : `{"id":${toJson(id)},`) +
    (outcome.ok
      ? `"ok":true,"data":${ended.outputJson}`
      : `"ok":false,"error":${toJson(outcome.error)}`) +
    `,"call_id":"${call.callId}","trace_id":${quoted(call.traceId)}${factsJson(ended)}` +
    member('policies', policies) +
    (via ? member('effect_report', effectReportOf(ended.result)) : '') +
    `,"warnings":${warnings.length === 0 ? '[]' : toJson(warnings)}}`
  );
}

export const answerOf = (ended: EndedCall): Answer => parseJson(answerJson(ended));

/** The record must tell what the caller gets, so an answer that cannot be sent becomes a failure here. */
export function endCall(result: Result, { maxPayload }: MessageLimit): EndedCall {
  const { call, outcome, effect } = result;
  const durationMs = Math.round((performance.now() - call.startedAt) * 1000) / 1000;
  const outputJson = outcome.ok ? toJson(outcome.data ?? null) : '';
  const ended = { result, durationMs, outputJson, outputSize: Buffer.byteLength(outputJson) };

  // A batch puts brackets around it.
  const bytes = ended.outputSize > maxPayload / 2 ? Buffer.byteLength(answerJson(ended)) + 2 : 0;
  if (bytes <= maxPayload) return ended;

  const failed = tooLarge('The answer', bytes, maxPayload);
  const told = withOutcome(result, effect === 'none' ? failed : afterEffect(failed));
  return { ...ended, result: told, outputJson: '' };
}
