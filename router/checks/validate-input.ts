import { failure } from '../../contracts/errors.js';
import { type CheckedInput, inputCheck } from '../../contracts/input/check.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { withPatternBudget } from '../../contracts/schema/patterns/budget.js';
import { callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';

const tooSlow = () =>
  failure(
    'INPUT_INVALID_FORMAT',
    "The input takes too long to match against the schema's patterns.",
  );

export const checkedInput = (manifest: Manifest): ((input: unknown) => CheckedInput) =>
  withPatternBudget(inputCheck(manifest), tooSlow);

/** Refuses bad input, and gives this version an input of its own: mended, and with its defaults. */
export const validateInput = {
  name: 'validateInput',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }): Phases {
    const check = checkedInput(manifest);

    return {
      admit(call) {
        const checked = check(call.sent.value);
        if (checked.warnings) call.history.warnings.push(...checked.warnings);
        if (!checked.ok) return { ok: false, error: checked.error };

        return checked.data === call.input ? call : callWith(call, { input: checked.data });
      },
    };
  },
} satisfies Feature;
