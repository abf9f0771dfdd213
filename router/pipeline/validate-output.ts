import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest.js';
import { outputCheck } from '../../contracts/output.js';
import type { Stage } from './call.js';
import { timeLimited } from './time-limit.js';

const tooSlow = () =>
  failure('OUTPUT_INVALID', "The output takes too long to match against the schema's patterns.");

export const limitedOutputCheck = (manifest: Manifest) =>
  timeLimited(manifest.output_schema, outputCheck(manifest), tooSlow);

export const validateOutput: Stage = (next, { manifest }) => {
  const check = limitedOutputCheck(manifest);

  return (call) => next(call).then((outcome) => check(outcome, call.op === 'dry_run'));
};
