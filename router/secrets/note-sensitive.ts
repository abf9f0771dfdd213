import { hasSecrets } from '../../contracts/schema/sensitive.js';
import { shapeOf } from '../../contracts/schema/shape.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { noteForRecords } from './for-records.js';
import { markedIn, sensitiveTextsIn } from './user-values.js';

/** Keeps the sensitive values of a step, fallback or nested call off its callers' records and the agent's error. */
export const noteSensitive = {
  name: 'noteSensitive',
  inShadows: false,
  inTests: false,

  phasesFor({ manifest }): Phases | undefined {
    const { input_schema, output_schema = {} } = manifest;
    if (!hasSecrets(input_schema) && !hasSecrets(output_schema)) return undefined;

    const outputShape = shapeOf(output_schema);

    return {
      appliesTo: (call) => call.parent,

      settle({ outcome }, call): undefined {
        const inOutput = outcome.ok ? markedIn(outcome.data, outputShape) : [];
        noteForRecords(call, [...sensitiveTextsIn(call.sent.value, manifest), ...inOutput]);
      },
    };
  },
} satisfies Feature;
