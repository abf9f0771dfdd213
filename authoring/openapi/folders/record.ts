// What earlier imports wrote into a folder of skills. It is the base of the next merge, and it
// tells a skill that the person has deleted from one that is new.

import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Static, Type } from '@sinclair/typebox';
import { SetupError } from '../../../contracts/errors.js';
import { SkillName } from '../../../contracts/fields.js';
import { reader } from '../../../contracts/schema/reader.js';
import { causeOf, readTextFile } from '../../../runners/folders/text-file.js';
import type { Operation } from '../document/operations.js';
import { prefixFrom } from '../skill/names.js';

/** A runner does not look into a folder that starts with a dot. */
const FOLDER = '.openapi';
const MOST_BYTES = 500 * 2 ** 20;

const Entry = Type.Object({
  name: SkillName,
  route: Type.String(),
  id: Type.Optional(Type.String()),
  /** The manifest as it would be without any edit. */
  text: Type.String(),
  /** The import deleted its folder. It is remembered so that its versions go on if it comes back. */
  removed: Type.Optional(Type.Boolean()),
});
export type Entry = Static<typeof Entry>;

const ImportRecord = Type.Object({
  title: Type.Optional(Type.String()),
  /** The document's path, from the folder of skills. */
  file: Type.String(),
  base_url: Type.Optional(Type.String()),
  auth: Type.Optional(Type.Array(Type.String())),
  skills: Type.Array(Entry),
});
export type ImportRecord = Static<typeof ImportRecord>;

const readFields = reader(ImportRecord, 'the record', 'MANIFEST_INVALID');

const fileOf = (out: string, prefix: string) => join(out, FOLDER, `${prefix}.json`);

async function readRecord(file: string): Promise<ImportRecord> {
  try {
    const record = readFields(JSON.parse(await readTextFile(file, MOST_BYTES)));
    if (!record.ok) throw new Error(record.error.message);
    return record.data;
  } catch (error) {
    const remedy = 'Restore it, or delete it to have every edit reported as a conflict';
    throw new SetupError(`Cannot read ${file}: ${causeOf(error)}. ${remedy}.`);
  }
}

/** The record of each document that was imported into a folder, by its prefix. */
export async function readRecords(out: string): Promise<Map<string, ImportRecord>> {
  const names = await readdir(join(out, FOLDER)).catch((): string[] => []);
  const records = new Map<string, ImportRecord>();

  for (const prefix of names
    .filter((it) => it.endsWith('.json'))
    .map((it) => basename(it, '.json'))) {
    records.set(prefix, await readRecord(fileOf(out, prefix)));
  }
  return records;
}

/** Replaces a file in one step, so that neither a crash nor a runner that watches sees half of it. */
export async function writeWhole(file: string, text: string): Promise<void> {
  const draft = join(dirname(file), `.${basename(file)}.${process.pid}`);
  await mkdir(dirname(file), { recursive: true });
  await writeFile(draft, text);
  await rename(draft, file);
}

export const writeRecord = (out: string, prefix: string, record: ImportRecord): Promise<void> =>
  writeWhole(fileOf(out, prefix), `${JSON.stringify(record, undefined, 2)}\n`).catch((error) => {
    throw new SetupError(`Cannot write ${fileOf(out, prefix)}: ${causeOf(error)}.`);
  });

type Identified = Pick<Entry, 'route' | 'id'>;

/**
 * From the surest sign that two operations are the same to the weakest. The route comes before the
 * id, since generators number their ids anew, as in `getUsingGET_2`.
 */
const IDENTITIES: ((it: Identified) => string | undefined)[] = [
  ({ route }) => route,
  ({ route }) => route.replace(/\{[^}]*\}/g, '{}'),
  ({ id }) => id,
];

/** Pairs each operation with the entry that an earlier import made for it. */
export function entriesOf(operations: Operation[], entries: Entry[]): Map<Operation, Entry> {
  const pairs = new Map<Operation, Entry>();

  for (const identityOf of IDENTITIES) {
    const paired = new Set(pairs.values());
    const free = new Map(entries.filter((it) => !paired.has(it)).map((it) => [identityOf(it), it]));
    free.delete(undefined);

    for (const operation of operations.filter((it) => !pairs.has(it))) {
      const entry = free.get(identityOf(operation));
      if (entry) pairs.set(operation, entry);
      free.delete(identityOf(operation));
    }
  }
  return pairs;
}

/** Titles and files get renamed, and many documents are called "API", so two of three signs decide. */
function isRecordOf(
  record: ImportRecord,
  title: string | undefined,
  file: string,
  operations: Operation[],
): boolean {
  const current = record.skills.filter((it) => !it.removed);
  const kept = entriesOf(operations, current).size;
  const signs = [record.title === title, record.file === file, kept > current.length / 2];
  return signs.filter(Boolean).length >= 2;
}

/** The prefix that this document was imported under before, or else a new one from its title. */
export function prefixFor(
  records: Map<string, ImportRecord>,
  title: string | undefined,
  file: string,
  operations: Operation[],
): string {
  const known = [...records].filter(([, it]) => isRecordOf(it, title, file, operations));
  const [[prefix] = [prefixFrom(title)], rival] = known;

  if (rival) {
    throw new SetupError(
      `This document was imported as ${known.map(([it]) => it).join(' and ')}. Choose one with --prefix.`,
    );
  }
  if (known.length === 0 && records.has(prefix)) {
    throw new SetupError(
      `The prefix ${prefix} belongs to another document in this folder. Give this one its own with --prefix, or pass --prefix ${prefix} if it replaces the other.`,
    );
  }
  return prefix;
}
