import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { MAX_MESSAGE_BYTES } from '../../contracts/limits.js';
import { type MeshConfig, readMeshConfig } from '../../contracts/mesh-config.js';
import { causeOf, readTextFile } from '../../runners/folders/text-file.js';
import { parseYaml } from '../../runners/folders/yaml-text.js';

/** The few values that are not text. */
function typed(key: unknown, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (key === 'threshold' && /^-?\d*\.?\d+$/.test(value)) return Number(value);
  if (key !== 'confirm' && key !== 'deny') return value;

  return /^(true|yes|on)$/i.test(value) || (/^(false|no|off)$/i.test(value) ? false : value);
}

/** A failure names the file, the field and the cause. */
export async function readMeshFile(file: string): Promise<Outcome<MeshConfig>> {
  const refuse = (cause: string) =>
    failure('REQUEST_INVALID', `${file}: ${cause}`, {
      suggestion: 'Correct the file. Nothing was changed.',
    });

  try {
    // Nearly every value is a name, so a team called 007 or true keeps its spelling.
    const options = { schema: 'failsafe', maxAliasCount: 100_000, reviver: typed };
    const text = await readTextFile(file, MAX_MESSAGE_BYTES);
    const config = readMeshConfig(parseYaml(text, options));

    return config.ok
      ? config
      : refuse(config.error.message.replaceAll('got a string', 'got a plain value or nothing'));
  } catch (error) {
    return refuse(causeOf(error));
  }
}
