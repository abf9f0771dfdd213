import { resolve } from 'node:path';
import { USUAL_DIR } from '../../authoring/find-skills.js';
import {
  type ImportReport,
  type Result,
  STATUSES,
  type Status,
} from '../../authoring/openapi/report.js';
import { toJson } from '../../util/json-text.js';
import { clip, count } from '../../util/text.js';
import { oneLine } from '../output/output.js';
import { table } from '../output/table.js';

const MOST_CHANGES = 12;

const TOTALS: Record<Status, string> = {
  added: 'added',
  updated: 'updated',
  conflict: 'with conflicts',
  unchanged: 'unchanged',
  deleted: 'deleted by you',
  removed: 'removed',
  orphaned: 'orphaned',
  failed: 'failed',
};

const shown = (value: unknown) => (value === undefined ? 'removed' : clip(toJson(value), 120));

function detailsOf({
  status,
  dir,
  cause,
  changes = [],
  conflicts = [],
  staged = [],
  warnings = [],
}: Result): string[] {
  const more = changes.length - MOST_CHANGES;

  return [
    cause,
    ...changes.slice(0, MOST_CHANGES).map(({ kind, field }) => `${kind} ${field}`),
    more > 0 && `and ${count(more, 'more change')}`,
    ...conflicts.map(
      (it) =>
        `${it.field}: kept yours (${shown(it.yours)}) over the document's (${shown(it.theirs)})`,
    ),
    staged.length > 0 && `a mesh will stage this version: ${clip(staged.join('; '), 300)}`,
    status === 'orphaned' && `the document no longer has it, but ${dir} has your edits`,
    ...warnings.map((it) => `warning: ${it}`),
  ].filter((it) => typeof it === 'string');
}

function resultText(result: Result): string[] {
  const { status, name, version, operation } = result;
  if (status === 'unchanged' || status === 'deleted') return [];

  const skill = [name, version].filter(Boolean).join('@');
  const head = `${status.padEnd(8)}  ${[skill, oneLine(operation)].filter(Boolean).join('  ')}`;
  return [head, ...detailsOf(result).map((it) => `            ${oneLine(it)}`)];
}

export function importText({ skills, filtered, variables }: ImportReport): string {
  const totals = STATUSES.map(
    (status) => [skills.filter((it) => it.status === status).length, TOTALS[status]] as const,
  )
    .concat([[filtered, 'left out by the filters']])
    .filter(([amount]) => amount > 0)
    .map((it) => it.join(' '));

  const rows = variables.map(({ name, holds, default: fallback }) => [
    name,
    fallback === undefined ? 'required' : 'optional',
    fallback ? `${holds}; by default ${fallback}` : holds,
  ]);
  const environment =
    rows.length > 0 &&
    `The skills read these from the runner's environment:\n${table(rows).replace(/^/gm, '  ')}`;

  return [
    skills.flatMap(resultText).join('\n'),
    `${totals.join(', ') || 'No operations'}.`,
    environment,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function nextSteps({ skills }: ImportReport, out: string): string {
  const has = (status: Status) => skills.some((it) => it.status === status);
  // Naming the usual folder would make `dev` leave out a skills.ts beside it.
  const dev = resolve(out) === resolve(USUAL_DIR) ? 'dev' : `dev ${out}`;

  return [
    has('conflict') && `\nEach conflict is a comment in its manifest that starts with "CONFLICT".`,
    has('added') &&
      `\nDelete the folders that you do not want, review the rest, and run:\n  npx skillmesh ${dev}`,
  ]
    .filter(Boolean)
    .join('\n');
}
