import type { Failure } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import { holdsHidden } from '../contracts/policies/mask.js';

/** For a call with an effect in a run that has been given masked output: it would act on the wrong thing. */
export function refuseMaskedInput(skill: string, input: unknown): Failure | undefined {
  if (!holdsHidden(input)) return undefined;

  const message = `${skill} was not called, since its input has *** where a mask has hidden a value of an earlier step.`;
  return failure('WORKFLOW_FAILED', message, {
    suggestion: 'Steps get the real values if the policy that masks them covers the workflow too.',
  });
}
