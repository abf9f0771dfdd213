import { outputCheck } from '../../contracts/output.js';
import type { Stage } from './call.js';

export const validateOutput: Stage = (next, { manifest }) => {
  const check = outputCheck(manifest);

  return async (call) => check(await next(call), call.request.dry_run);
};
