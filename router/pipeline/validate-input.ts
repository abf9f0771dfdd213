import { failure } from '../../contracts/errors.js';
import { inputCheck } from '../../contracts/input/check.js';
import type { Stage } from './call.js';
import { timeLimited } from './time-limit.js';

const tooSlow = () =>
  failure(
    'INPUT_INVALID_FORMAT',
    "The input takes too long to match against the schema's patterns.",
  );

export const validateInput: Stage = (next, { manifest }) => {
  const check = timeLimited(manifest.input_schema, inputCheck(manifest), tooSlow);

  return (call) => {
    const refusal = check(call.input, call.warnings);
    return refusal ? Promise.resolve(refusal) : next(call);
  };
};
