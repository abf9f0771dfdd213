import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { isImported } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isHostedTool, withoutLostHints } from '../../contracts/manifest/tool-text.js';
import { versionKey } from '../../contracts/names.js';
import { clip } from '../../util/text.js';
import type { Catalogue } from './catalogue.js';
import {
  breaks,
  isReleased,
  leavesUnguarded,
  needsReview,
  type Skill,
  type SkillRecord,
  toSkill,
  weakens,
} from './skill.js';

const MOST_CHANGES_TOLD = 5;

export const summarise = (changes: string[]): string =>
  changes.slice(0, MOST_CHANGES_TOLD).join('; ') +
  (changes.length > MOST_CHANGES_TOLD ? '; and more' : '');

/**
 * Whether the registry has lost data that it needs in order to decide if this version may serve.
 */
export function cannotBeJudged(
  catalogue: Catalogue,
  record: SkillRecord,
  version: string,
): boolean {
  const { name, serving, staged, lost } = record;
  if (lost || staged?.[version] === 'lost') return true;

  return serving !== undefined && !catalogue.version(name, serving);
}

/**
 * Why this version needs an operator's promotion before it gets calls, or undefined. It does not
 * check whether the version is already released.
 */
export function reasonToHold(
  catalogue: Catalogue,
  record: SkillRecord,
  skill: Skill,
): string | undefined {
  if (cannotBeJudged(catalogue, record, skill.manifest.version))
    return 'the registry has lost data, and cannot tell whether it may serve';

  const serving = catalogue.version(record.name, record.serving ?? '');
  const changes = serving ? needsReview(serving, skill) : [];
  if (changes.length === 0) return undefined;

  const writer = isImported(skill.manifest) ? 'its own mesh' : 'its MCP server';
  const what =
    serving && weakens(serving, skill).length > 0
      ? 'it weakens a safeguard of'
      : `${writer} has changed the text of`;
  return `${what} ${record.serving}: ${summarise(changes)}`;
}

/**
 * Refuses a call to a version that needs an operator's review. It compares with the version that
 * serves now, so it also refuses one that was staged for another reason, or before a stricter
 * version began to serve.
 */
export function heldRefusal(catalogue: Catalogue, skill: Skill): Failure | undefined {
  const { name, version } = skill.manifest;
  const record = catalogue.record(name);
  if (!record || record.serving === version || isReleased(record, version)) return undefined;

  const reason = reasonToHold(catalogue, record, skill);
  if (!reason) return undefined;

  const message = `${versionKey(skill.manifest)} takes no calls until it is promoted: ${reason}.`;
  return failure('FORBIDDEN', clip(message, 1000), {
    suggestion: 'Call the skill without a version, or ask an operator to promote this one.',
  });
}

/** Refuses an earlier release that would avoid the serving version's `bind`, `input_rules` or `credential`. */
export function outdatedRefusal(catalogue: Catalogue, skill: Skill): Failure | undefined {
  const { name } = skill.manifest;
  const serving = catalogue.version(name, catalogue.record(name)?.serving ?? '');
  const gaps = serving && serving !== skill ? leavesUnguarded(serving, skill) : [];
  if (gaps.length === 0) return undefined;

  const message = `${versionKey(skill.manifest)} guards its input less than ${serving?.manifest.version}, which serves. Compared with that, ${summarise(gaps)}.`;
  return failure('FORBIDDEN', clip(message, 1000), {
    suggestion: 'Call the skill without a version.',
  });
}

/**
 * The manifest of the serving version of a hosted MCP tool, if the tool as it is now can safely
 * take that version's calls. An MCP server has only its current tool, so the serving version would
 * otherwise have no runner.
 */
export function reviewedToolManifest(catalogue: Catalogue, tool: Skill): Manifest | undefined {
  const { name } = tool.manifest;
  const serving = catalogue.version(name, catalogue.record(name)?.serving ?? '');
  if (!serving || serving === tool) return undefined;
  if (!isHostedTool(tool.manifest) || !isHostedTool(serving.manifest)) return undefined;

  const reviewed = toSkill(withoutLostHints(serving.manifest, tool.manifest));

  // The runner's file may have gained a safeguard, such as `confirm`, that the old manifest lacks.
  const isSafe = breaks(reviewed, tool).length === 0 && weakens(tool, reviewed).length === 0;
  return isSafe ? reviewed.manifest : undefined;
}

/**
 * The manifest that serves in place of a staged version of an imported skill. The other mesh lists
 * only its own serving version, so the runner would not know which earlier one to go on hosting.
 */
export function servingImport(catalogue: Catalogue, { manifest }: Skill): Manifest | undefined {
  const record = catalogue.record(manifest.name);
  if (!record?.serving || !isImported(manifest) || isReleased(record, manifest.version))
    return undefined;

  return catalogue.version(record.name, record.serving)?.manifest;
}
