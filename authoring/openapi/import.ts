import { existsSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { didYouMean } from '../../contracts/names.js';
import { SKILL_FILES } from '../../runners/folders/kinds.js';
import { type ApiDocument, readDocument } from './document/document.js';
import { type Operation, operationsOf } from './document/operations.js';
import { type Filters, selected } from './filters.js';
import { existingSkills } from './folders/existing.js';
import {
  type Entry,
  entriesOf,
  type ImportRecord,
  prefixFor,
  readRecords,
  writeRecord,
} from './folders/record.js';
import { type Outcome, SkillFolders } from './folders/skill-folders.js';
import type { ImportReport, Result } from './report.js';
import { namesOf } from './skill/names.js';
import { securitySchemesOf } from './skill/security.js';
import { SkillMaker } from './skill/skill.js';
import type { Variable } from './skill/variable.js';

export interface ImportOptions extends Filters {
  out: string;
  prefix?: string;
  baseUrl?: string;
  auth?: string[];
  /** Write the skills again whose folders the person has deleted. */
  restore?: boolean;
  dryRun?: boolean;
}

function checkOptions({ out, auth = [] }: ImportOptions, document: ApiDocument): void {
  if (existsSync(out) && !statSync(out).isDirectory())
    throw new SetupError(`${out} is not a folder.`);

  if (SKILL_FILES.some((it) => existsSync(join(out, it)))) {
    throw new SetupError(`${out} is the folder of one skill. Name a folder that holds skills.`);
  }

  const schemes = [...securitySchemesOf(document).keys()];
  for (const name of auth.filter((it) => !schemes.includes(it))) {
    throw new SetupError(
      `The document has no security scheme "${name}"${didYouMean(name, schemes)}.`,
    );
  }
}

/** Writes a skill folder for each operation of a document, or brings those that it wrote before up to date. */
export async function importOpenApi(path: string, options: ImportOptions): Promise<ImportReport> {
  const { out } = options;
  const document = await readDocument(path);
  const { operations, broken } = operationsOf(document);
  checkOptions(options, document);

  const { title } = document;
  const file = relative(out, path).replaceAll(sep, '/');
  const records = await readRecords(out);
  const prefix = options.prefix ?? prefixFor(records, title, file, operations);

  const { skills: earlier = [], ...last } = records.get(prefix) ?? ({} as Partial<ImportRecord>);
  const { baseUrl = last.base_url, auth = last.auth } = options;

  // A skill keeps its first name, whatever its operation is called later.
  const entries = entriesOf(operations, earlier);
  const fresh = namesOf(
    prefix,
    operations.filter((it) => !entries.has(it)),
    earlier.map((it) => it.name),
  );
  const names = new Map(operations.map((it) => [it, entries.get(it)?.name ?? `${fresh.get(it)}`]));
  const chosen = selected(names, options);

  const maker = new SkillMaker(document, operations, { prefix, baseUrl, auth });
  const folders = new SkillFolders(out, await existingSkills(out), options.dryRun);
  const recorded = new Map(earlier.map((it) => [it.name, it]));
  const variables = new Map<string, Variable>();

  async function importOne(operation: Operation, name: string): Promise<Outcome[]> {
    const entry = entries.get(operation);
    const isDeleted = entry && !entry.removed && folders.marked(name).length === 0;
    if (isDeleted && !options.restore) return [{ status: 'deleted' }];

    const skill = maker.make(name, operation);
    const [outcomes, text] = await folders.put(skill.manifest, entry);
    recorded.set(name, { name, route: operation.route, id: operation.id, text });

    // A variable must be set if any skill needs it.
    for (const it of skill.variables) {
      if (!variables.has(it.name) || it.default === undefined) variables.set(it.name, it);
    }
    const { warnings } = skill;
    return outcomes.map((it) => (warnings.length > 0 ? { ...it, warnings } : it));
  }

  const skills: Result[] = broken.map(({ path, cause }) => ({
    status: 'failed',
    operation: path,
    cause,
  }));

  for (const [operation, name] of names) {
    if (!chosen.has(operation)) continue;

    const outcomes = await importOne(operation, name).catch((error): Outcome[] => [
      { status: 'failed', cause: messageOf(error) },
    ]);
    skills.push(...outcomes.map((it) => ({ name, operation: operation.route, ...it })));
  }

  // An operation under a path that cannot be read may well be there still.
  const present = new Set(entries.values());
  const isUnknown = ({ route }: Entry) =>
    broken.some((it) => route.slice(route.indexOf(' ') + 1) === it.path);

  for (const entry of earlier.filter((it) => !present.has(it) && !isUnknown(it))) {
    const outcomes = await folders.remove(entry);
    if (outcomes.some((it) => it.status === 'removed'))
      recorded.set(entry.name, { ...entry, removed: true });
    skills.push(...outcomes.map((it) => ({ name: entry.name, operation: entry.route, ...it })));
  }

  if (!options.dryRun && recorded.size > 0) {
    await writeRecord(out, prefix, {
      title,
      file,
      base_url: baseUrl,
      auth,
      skills: [...recorded.values()],
    });
  }
  return {
    prefix,
    filtered: operations.length - chosen.size,
    skills,
    variables: [...variables.values()],
  };
}
