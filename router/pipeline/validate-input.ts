import { inputCheck } from '../../contracts/input/check.js';
import type { Stage } from './call.js';

export const validateInput: Stage = (next, { manifest }) => {
  const check = inputCheck(manifest);

  return (call) => {
    const refusal = check(call.input, call.warnings);
    return refusal ? Promise.resolve(refusal) : next(call);
  };
};
