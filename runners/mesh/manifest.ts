import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { inputSchemaForCallers } from '../../contracts/manifest/bind.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import { IMPORTED, type Origin } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { SkillRef } from '../../contracts/messages/runner.js';
import { isSkillName } from '../../contracts/names.js';
import { isObject, type JsonObject, sha256 } from '../../util/json.js';
import type { Settings } from './settings.js';

/**
 * All that is taken as it is. A list of what to leave out would let in each field that a later
 * release adds. `tags` are not here, since scopes, groups and policies go by them.
 */
const TAKEN = [
  ...['title', 'description', 'use_when', 'not_for', 'utterances', 'guidance'],
  ...['category', 'output_schema', 'errors', 'timeout_ms', 'read_only', 'idempotent', 'async'],
];

/** A name that is too long is cut, and ends in a hash of the whole. */
export function localName(prefix: string, name: string): string {
  const whole = `${prefix}.${name}`;
  if (isSkillName(whole)) return whole;

  return `${whole.slice(0, 111).replace(/\.$/, '')}_${sha256(name).slice(0, 16)}`;
}

/** The other mesh fills bound fields itself. */
function inputSchemaOf({ input_schema, bind }: JsonObject): unknown {
  return isObject(input_schema) && isObject(bind)
    ? inputSchemaForCallers({ input_schema, bind: bind as Manifest['bind'] })
    : input_schema;
}

/** Makes a local manifest of the contract in another mesh's, which is not trusted. */
export function importedManifest(
  remote: JsonObject,
  { name, version }: SkillRef,
  { url, prefix, access }: Settings,
): Outcome<Manifest> {
  if (remote.name !== name || remote.version !== version) {
    return failure('MANIFEST_INVALID', 'its manifest is for another name or version');
  }

  const origin: Origin = { gateway: sha256(url).slice(0, 16), name, version };
  if (remote.confirm) origin.confirm = true;
  if (remote.fallback) origin.fallback = true;

  return checkManifest({
    name: localName(prefix, name),
    version,
    ...Object.fromEntries(TAKEN.filter((it) => it in remote).map((it) => [it, remote[it]])),
    input_schema: inputSchemaOf(remote) ?? {},
    external_schemas: true,
    tags: [...new Set(['mesh', prefix])],
    // The other mesh asks its own approvers, and has its own breaker.
    confirm: false,
    breaker: false,
    ...access,
    [IMPORTED]: origin,
  });
}
