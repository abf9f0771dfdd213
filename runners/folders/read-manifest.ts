import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { MAX_MANIFEST_BYTES } from '../../contracts/limits.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isObject, jsonFlaw } from '../../util/json.js';
import { schemaTypos } from '../hosting/schema-typos.js';
import { toCanonical } from './spellings.js';
import { causeOf, readTextFile } from './text-file.js';
import { parseYaml } from './yaml-text.js';

/** Comments and indentation make a file larger than the manifest in it. */
const MAX_FILE_BYTES = 4 * MAX_MANIFEST_BYTES;

/** YAML includes JSON, and its parser gives line and column and notices a repeated key. */
export function parseManifest(text: string, format: 'yaml' | 'json'): Outcome<Manifest> {
  try {
    const written = parseYaml(text, { schema: format === 'json' ? 'json' : 'core' });
    if (!isObject(written)) throw new Error('expected fields, such as name and description');

    const flaw = jsonFlaw(written, { exact: false });
    if (flaw) throw new Error(`the manifest holds ${flaw}`);

    const canonical = toCanonical(written);
    const checked = checkManifest(canonical);
    const faults = [...(checked.ok ? [] : [checked.error.message]), ...schemaTypos(canonical)];
    if (faults.length > 0) throw new Error(faults.join('; '));

    return checked;
  } catch (error) {
    return failure('MANIFEST_INVALID', causeOf(error));
  }
}

export const readManifestText = (file: string) => readTextFile(file, MAX_FILE_BYTES);

/** A failure names the file, the field and the cause. */
export async function readManifest(file: string): Promise<Outcome<Manifest>> {
  const refuse = (cause: string) => failure('MANIFEST_INVALID', `${file}: ${cause}`);

  try {
    const text = await readManifestText(file);
    const manifest = parseManifest(text, file.endsWith('.json') ? 'json' : 'yaml');
    return manifest.ok ? manifest : refuse(manifest.error.message);
  } catch (error) {
    return refuse(causeOf(error));
  }
}
