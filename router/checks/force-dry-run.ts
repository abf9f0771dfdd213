import { originOf } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { mayNeedApproval } from '../approvals/need.js';
import { ancestryOf, asDryRun, type Call, inShadow } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { isHookCall } from '../policies/hook-call.js';
import type { PolicyLookup } from '../policies/policies.js';

/** Nobody has approved a shadow's call, and it must change nothing. */
export const mayRunInShadow = (manifest: Manifest, policies: PolicyLookup): boolean =>
  Boolean(manifest.read_only) &&
  !mayNeedApproval(manifest, policies) &&
  !originOf(manifest)?.confirm;

const isBelowDryRun = ({ parent }: Call) =>
  parent !== undefined && ancestryOf(parent).some(({ op }) => op === 'dry_run');

/** Keeps a shadow, and the calls that a shadow or a dry run makes, from having effects. */
export const forceDryRun = {
  name: 'forceDryRun',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { policies }: { policies: PolicyLookup }): Phases | undefined {
    if (mayRunInShadow(manifest, policies)) return undefined;

    return {
      appliesTo(call) {
        if (!inShadow(call) && (manifest.read_only || !isBelowDryRun(call))) return false;

        // A policy's hook must give a real verdict on a dry run too.
        return manifest.confirm || !isHookCall(call);
      },
      admit: asDryRun,
    };
  },
} satisfies Feature;
