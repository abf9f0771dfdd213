import { wasCutShort } from '../breakers/cut-short.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { isUntouched, type Result } from '../pipeline/result.js';
import { assignmentOf } from './assignment.js';
import type { Trials } from './trials.js';

/** A caller, an approver or a policy decided these, and not the version. */
const NOT_ITS_DOING = [
  'CANCELLED',
  'CONFIRMATION_REQUIRED',
  'APPROVAL_DENIED',
  'APPROVAL_EXPIRED',
  'POLICY_DENIED',
];

const ENTERED_AT = new Attachment<number>();

/** Whether the result says nothing about the version. A call whose runners had all left goes on to another. */
export function isInconclusive(result: Result): boolean {
  if (wasCutShort(result)) return true;

  const code = result.outcome.ok ? '' : result.outcome.error.code;
  if (code === 'AUTHORIZATION_REQUIRED') return result.attempt === undefined;
  return NOT_ITS_DOING.includes(code) || (code === 'SKILL_UNAVAILABLE' && isUntouched(result));
}

/** Notes how each call fares on its side of a canary. */
export const canary = {
  name: 'canary',
  inShadows: false,
  inTests: false,

  phasesFor: ({ manifest }, { trials }: { trials: Trials }): Phases => ({
    appliesTo: (call) => assignmentOf(call)?.rollout.mode === 'canary' && !call.op,
    admit: (call) => ENTERED_AT.attach(call, performance.now()),

    settle(result, call): undefined {
      const assignment = assignmentOf(call);
      if (!assignment || isInconclusive(result)) return;

      const ms = performance.now() - (ENTERED_AT.of(call) ?? call.startedAt);
      const trial = trials.of(manifest.name, assignment.rollout);
      trial?.noteCall(assignment, { outcome: result.outcome, ms });
    },
  }),
} satisfies Feature;
