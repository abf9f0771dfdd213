import { conditionFields } from './condition-rules.js';
import { easilyConfused } from './confusion-rules.js';
import {
  badDefault,
  beyondTurnBudget,
  callsUpward,
  idleBesideEndpoint,
  noOutputSchema,
  requestMisfits,
  tokenInTheClear,
  unsafeRetry,
} from './contract-rules.js';
import { exampleError, exampleInput, exampleOutput } from './example-rules.js';
import { undeclaredRequired } from './required-rules.js';
import type { Rule } from './rule.js';
import { manyBranches, manyCalls, manyParameters } from './size-rules.js';
import { noNotFor, thinDescription, verbAndNoun } from './text-rules.js';
import { breakingChange, versionConflict, weakerSafeguard } from './version-rules.js';
import { workflowFits } from './workflow-rules.js';

/** Every rule, under the name that findings carry. Each has a row in docs/testing.md. */
export const RULES: Record<string, Rule> = {
  name: verbAndNoun,
  description: thinDescription,
  'not-for': noNotFor,
  confusable: easilyConfused,
  'output-schema': noOutputSchema,
  parameters: manyParameters,
  calls: manyCalls,
  branches: manyBranches,
  default: badDefault,
  retry: unsafeRetry,
  endpoint: idleBesideEndpoint,
  request: requestMisfits,
  credential: tokenInTheClear,
  required: undeclaredRequired,
  condition: conditionFields,
  'example-input': exampleInput,
  'example-output': exampleOutput,
  'example-error': exampleError,
  layer: callsUpward,
  workflow: workflowFits,
  'turn-budget': beyondTurnBudget,
  'version-conflict': versionConflict,
  'breaking-change': breakingChange,
  safeguard: weakerSafeguard,
};
