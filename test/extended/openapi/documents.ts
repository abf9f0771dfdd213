import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ImportOptions, importOpenApi } from '../../../dist/authoring/openapi/import.js';
import { parseYaml } from '../../../dist/runners/folders/yaml-text.js';
import { toJson } from '../../../dist/util/json-text.js';
import { tempFolder, writeFiles } from '../../support/folders.js';
import type { Json } from '../../support/wire.js';

export const TEXT = { type: 'string' };
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const object = (properties: Json, more = {}) => ({ type: 'object', properties, ...more });
export const json = (schema: Json) => ({ content: { 'application/json': { schema } } });
export const query = (name: string, schema: Json = TEXT) => ({ name, in: 'query', schema });

export const api = (paths: Json, more: Json = {}): Json => ({
  openapi: '3.0.3',
  info: { title: 'Shop API', version: '1' },
  servers: [{ url: 'http://127.0.0.1:9/v1' }],
  paths,
  ...more,
});

/** A folder with a document, and the skills that are imported from it. */
export function workspace(files: Record<string, string> = {}) {
  const dir = tempFolder(files);
  const out = join(dir, 'skills');
  const text = (folder: string) => readFileSync(join(out, folder, 'skill.yaml'), 'utf8');

  return {
    dir,
    out,
    text,
    manifest: (folder: string): Json => parseYaml(text(folder)),

    edit(folder: string, from: string | RegExp, to: string) {
      const edited = text(folder).replace(from, to);
      if (edited === text(folder)) throw new Error(`${folder} has no ${from}:\n${edited}`);
      writeFiles(out, { [`${folder}/skill.yaml`]: edited });
    },

    async import(
      document: Json,
      { file = 'api.yaml', ...options }: Partial<ImportOptions> & { file?: string } = {},
    ) {
      writeFiles(dir, { [file]: typeof document === 'string' ? document : toJson(document) });
      const report = await importOpenApi(join(dir, file), { out, ...options });

      const statuses = Object.fromEntries(
        report.skills.map((it) => [it.name ?? it.operation, it.status]),
      );
      return { ...report, statuses };
    },
  };
}
