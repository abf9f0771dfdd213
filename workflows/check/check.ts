import type { Manifest } from '../../contracts/manifest/manifest.js';
import { callsIn, type StepCall } from '../../contracts/workflow/workflow.js';
import { dataFlowFaults, type Lookup } from './data-flow.js';
import { deadBranchFaults } from './error-codes.js';
import { lateApprovalFaults } from './late-approval.js';
import { cycleFaults, parallelWriteFaults, sharedKeyFaults } from './order.js';

const FLAGS = ['read_only', 'idempotent'] as const;

export interface Judgement {
  faults: string[];
  /** The calls whose skills are not known. What depends on them was not checked. */
  unknown: StepCall[];
  /** The manifest, with the `read_only` and `idempotent` that follow from its steps. */
  manifest: Manifest;
}

/** Holds a workflow against the skills that it calls. Any other manifest passes as it is. */
export function checkWorkflow(manifest: Manifest, lookup: Lookup): Judgement {
  const { workflow } = manifest;
  if (!workflow) return { faults: [], unknown: [], manifest };

  const calls = callsIn(workflow.steps);
  const skills = calls.flatMap((call) => lookup(call) ?? []);
  const lacking = (flag: (typeof FLAGS)[number]) => skills.find((skill) => !skill[flag])?.name;

  const faults = [
    ...cycleFaults(manifest, lookup),
    ...dataFlowFaults(manifest, workflow, lookup),
    ...deadBranchFaults(workflow.steps, lookup),
    ...parallelWriteFaults(workflow.steps, lookup),
    ...sharedKeyFaults(workflow.steps, lookup),
    ...(manifest.async ? [] : lateApprovalFaults(workflow.steps, lookup)),
    ...FLAGS.filter((flag) => manifest[flag] && lacking(flag)).map(
      (flag) => `it says that it is ${flag}, and ${lacking(flag)} is not`,
    ),
  ];

  return {
    faults: [...new Set(faults)],
    unknown: calls.filter((call) => !lookup(call)),
    manifest: { ...manifest, read_only: !lacking('read_only'), idempotent: !lacking('idempotent') },
  };
}
