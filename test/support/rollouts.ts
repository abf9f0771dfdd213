import type { Json, Wire } from './wire.js';

/** The operator's subjects for rollouts, on one skill. */
export function operating(wire: Wire, skill: string) {
  const admin = (op: string, fields: Json = {}) =>
    wire.request(`skill.admin.${op}`, { skill, ...fields });

  return { admin, status: async () => (await admin('status')).data.skills[0] };
}
