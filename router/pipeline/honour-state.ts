import { failure } from '../../contracts/errors.js';
import type { Stage } from './call.js';

/** An operator's word on a skill. It is read for each call, so a change holds at once. */
export const honourState: Stage = (next, { manifest: { name } }, { resolver }) => {
  return (call) => {
    const record = resolver.record(name);
    if (!record?.state || record.state === 'active') return next(call);

    const message = `${name} is ${record.state}${record.reason ? `: ${record.reason}` : '.'}`;
    if (record.state === 'disabled') return Promise.resolve(failure('SKILL_DISABLED', message));

    call.warnings.push({ code: 'SKILL_DEPRECATED', message });
    return next(call);
  };
};
