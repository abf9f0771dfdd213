import type { Manifest } from '../../contracts/manifest/manifest.js';
import { maskedSchema } from '../../contracts/policies/masked-schema.js';
import type { PolicyLookup } from './policies.js';

/** The manifest with an output schema that masked answers fit, since clients check them against it. */
export function asMasked(manifest: Manifest, policies: PolicyLookup): Manifest {
  const { name, output_schema } = manifest;
  const rules = policies.covering(name).flatMap((it) => it.mask ?? []);

  return output_schema && rules.length > 0
    ? { ...manifest, output_schema: maskedSchema(output_schema, rules) }
    : manifest;
}
