import { failure } from '../../contracts/errors.js';
import { originOf } from '../../contracts/manifest/imported.js';
import { MAX_HOPS } from '../../contracts/messages/agent.js';
import { callerOf } from '../../contracts/messages/user.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import { type Call, inShadow, viaOf } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Catalogue } from '../registry/catalogue.js';
import { IN_DOUBT, withReportedEffect } from './ask-again.js';

const digest = (parts: unknown[], length: number) => sha256(canonicalJson(parts)).slice(0, length);

/**
 * The other mesh sees all of our callers as one. It binds approvals to this digest, so that nobody
 * can spend one that was given for someone else's call.
 */
const callerDigest = (meshId: string | undefined, call: Call) =>
  digest([meshId, callerOf(call), call.request.session_id, inShadow(call)], 32);

/** For a skill of another mesh: adds a hop to the call's `via`, and refuses a call that has come round. */
export const forward = {
  name: 'forward',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { catalogue }: { catalogue: Catalogue }): Phases | undefined {
    const origin = originOf(manifest);
    if (!origin) return undefined;

    const route = digest([origin.gateway, origin.name], 16);

    return {
      admit(call) {
        const via = viaOf(call) ?? [];

        if (via.some((hop) => hop.startsWith(route))) {
          const message = `A skill may not call itself: ${manifest.name} has led back here through another mesh.`;
          return failure('FORBIDDEN', message);
        }
        return via.length < MAX_HOPS
          ? undefined
          : failure('FORBIDDEN', `A call may pass from mesh to mesh at most ${MAX_HOPS} times.`);
      },

      beforeSend(call, { request }): undefined {
        // Two meshes may have one identity there, and agents of one name. The id of the skill's
        // record is random and lasts as long as the registry, so it tells their calls apart.
        const meshId = catalogue.record(manifest.name)?.id;
        const earlierKey = IN_DOUBT.of(call);

        request.via = [...(viaOf(call) ?? []), `${route}-${callerDigest(meshId, call)}`];
        request.idempotency_key &&= earlierKey ?? digest([meshId, request.idempotency_key], 32);
        if (earlierKey) request.in_doubt = true;
      },

      afterAttempt: withReportedEffect,
    };
  },
} satisfies Feature;
