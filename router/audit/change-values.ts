// What goes on record of an operator's request and its answer.
import { type MeshConfig, readMeshConfig } from '../../contracts/mesh-config.js';
import { isObject, isSameValue, type JsonObject } from '../../util/json.js';
import { MASK } from '../../util/mask.js';

/** A field that is not listed is masked, so that a new op cannot put a secret on record by oversight. */
const PLAIN_FIELDS = new Set([
  ...['op', 'skill', 'version', 'previous', 'state', 'reason', 'agent', 'user', 'credential'],
  ...['percent', 'steps', 'step_ms', 'step_calls', 'ignore'],
  ...['key_id', 'outcome', 'run_id', 'step'],
  ...['added', 'changed', 'removed', 'settings', 'revoked', 'revoked_at_provider'],
]);

const isPlain = (value: unknown): boolean =>
  Array.isArray(value)
    ? value.every((it) => !isObject(it) && !Array.isArray(it))
    : !isObject(value);

const plainFields = (value: unknown) =>
  Object.entries(isObject(value) ? value : {}).filter(
    ([name, it]) => PLAIN_FIELDS.has(name) && isPlain(it),
  );

export function requestOnRecord(body: unknown): JsonObject {
  const names = Object.keys(isObject(body) ? body : {});
  return Object.fromEntries([...names.map((name) => [name, MASK]), ...plainFields(body)]);
}

export function answerOnRecord(data: unknown): JsonObject | undefined {
  const fields = plainFields(data);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** No setting is meant to be secret, but a credential's `params` may have any name. */
const SECRET_SETTING = /(secret|password|token|key|sealed|authorization)$/i;

function withoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (!isObject(value)) return value;

  return Object.fromEntries(
    Object.entries(value).map(([name, it]) => [
      name,
      typeof it === 'string' && SECRET_SETTING.test(name) ? MASK : withoutSecrets(it),
    ]),
  );
}

/** Such as `agents.support` and `audit.keep`. A section that is a list is one setting. */
function settingsIn(config: MeshConfig): Map<string, unknown> {
  return new Map(
    Object.entries(config).flatMap(([section, value]): [string, unknown][] =>
      isObject(value) && Object.keys(value).length > 0
        ? Object.entries(value).map(([name, it]) => [`${section}.${name}`, it])
        : [[section, value]],
    ),
  );
}

/** The settings that a mesh.yaml changes. Undefined for an invalid one, where a secret could be anywhere. */
export function settingsOnRecord(current: MeshConfig, body: unknown): JsonObject | undefined {
  const config = readMeshConfig(body);
  if (!config.ok) return undefined;

  const [before, after] = [settingsIn(current), settingsIn(config.data)];
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => !isSameValue(before.get(name), after.get(name)),
  );

  return Object.fromEntries(
    changed.map((name) => [
      name,
      withoutSecrets({ before: before.get(name), after: after.get(name) }),
    ]),
  );
}
