import { canonicalJson } from '../../util/json.js';
import { expression, type Path } from '../cel/expression.js';
import { inputPathsOf } from '../input/condition.js';
import { DEFAULT_CONFIRM_TTL_MS } from '../limits.js';
import { repaired } from '../schema/external.js';
import { losesSensitiveMark } from '../schema/sensitive.js';
import { shapeOf } from '../schema/shape.js';
import { eachSchema, referenced, type Schema } from '../schema/walk.js';
import { auditLevelOf, higherLevel } from './audit.js';
import { isTighter } from './compatibility.js';
import { comparable, withoutText } from './contract.js';
import { changedCredential } from './credential.js';
import { isImported } from './imported.js';
import type { Manifest } from './manifest.js';
import { changedToolText } from './tool-text.js';

type Check = (before: Manifest, after: Manifest) => Iterable<string>;

/** All that a schema says about the value at a path, and the defaults of the objects that hold it. */
function declaredAt(root: Schema, path: Path): string {
  const defaults: unknown[] = [];
  let shape = shapeOf(root);

  for (const step of path) {
    const isItem = /^\d+$/.test(step) && shape.item(Number(step)).parts.length > 0;
    if (!isItem && !shape.fields.has(step)) break;

    defaults.push(shape.parts.flatMap((part) => ('default' in part ? [part.default] : [])));
    shape = isItem ? shape.item(Number(step)) : shape.field(step);
  }

  const parts = new Set(shape.parts);
  for (const part of parts) {
    eachSchema(part, (inner) => {
      const target = referenced(inner, root);
      if (target) parts.add(target);
    });
  }
  return canonicalJson([defaults, [...parts]]);
}

/**
 * Reports schema changes to the fields that a condition reads. An unchanged condition can let other
 * calls through if such a field gains a default, a type or a value.
 */
function* changedUnderCondition(condition: string, before: Manifest, after: Manifest) {
  const isExternal = before.external_schemas || after.external_schemas;
  const bare = ({ input_schema }: Manifest) =>
    withoutText(isExternal ? repaired(input_schema) : input_schema);

  const [old, now] = [bare(before), bare(after)];
  if (canonicalJson(old) === canonicalJson(now)) return;

  for (const path of inputPathsOf(expression(condition))) {
    if (declaredAt(old, path.slice(1)) !== declaredAt(now, path.slice(1)))
      yield `the schema of ${path.join('.')}, which confirm reads, has changed`;
  }
}

export const approvalTime = (manifest: Manifest) =>
  manifest.confirm_ttl_ms ?? DEFAULT_CONFIRM_TTL_MS;

function* confirm(before: Manifest, after: Manifest) {
  if (!after.confirm) {
    if (before.confirm) yield 'it no longer has confirm';
    // The mesh gives each call of an operation an idempotency key, with or without `confirm`.
    else if (before.category === 'operation' && after.category !== 'operation')
      yield 'its category is no longer operation';
    return;
  }
  if (!before.confirm) return;

  if (approvalTime(after) > approvalTime(before)) yield 'confirm_ttl_ms is longer';
  if (after.confirm === true) return;

  if (before.confirm === true) yield 'confirm now has a condition';
  else if (before.confirm !== after.confirm) yield 'the condition of confirm has changed';
  else yield* changedUnderCondition(after.confirm, before, after);
}

const NO_DEFAULT = '[]';

function defaultOf({ input_schema }: Manifest, field: string): string {
  const { parts } = shapeOf(input_schema).field(field);
  return canonicalJson(parts.flatMap((part) => ('default' in part ? [part.default] : [])));
}

function* bind(before: Manifest, after: Manifest) {
  for (const [field, from] of Object.entries(before.bind ?? {})) {
    if (after.bind?.[field] !== from) yield `input ${field} is no longer bound to ${from}`;
    else if (![NO_DEFAULT, defaultOf(before, field)].includes(defaultOf(after, field)))
      yield `input ${field} has a new default, which stands in when ${from} has no value`;
  }
}

function* inputRules(before: Manifest, after: Manifest) {
  for (const [field, rule] of Object.entries(before.input_rules ?? {})) {
    const now = after.input_rules?.[field];

    if (isTighter(now, rule) || (rule.date_window && !now?.date_window))
      yield `input ${field} has ${now ? 'a looser' : 'lost its'} rule`;
  }
}

function* capture(before: Manifest, after: Manifest) {
  for (const side of ['input', 'output'] as const) {
    const keeps = ({ capture }: Manifest) => capture === true || capture === side;
    const schemaOf = (manifest: Manifest) => manifest[`${side}_schema`] ?? {};

    if (keeps(after) && !keeps(before)) yield `capture now puts its ${side} on record`;
    if (losesSensitiveMark(schemaOf(before), schemaOf(after)))
      yield `a field of its ${side} is no longer marked sensitive`;
  }
}

function* audit(before: Manifest, after: Manifest) {
  // Without a level of its own, a skill's follows what `confirm` has reported already.
  if (!before.audit && !after.audit && [...confirm(before, after)].length > 0) return;

  // Some calls of a skill with a condition need approval, and some do not.
  for (const needsApproval of [Boolean, (it: unknown) => it === true]) {
    const old = auditLevelOf(before, needsApproval(before.confirm));
    const now = auditLevelOf(after, needsApproval(after.confirm));
    if (higherLevel(old, now) !== now) yield `its audit level falls from ${old} to ${now}`;
  }
}

function* allow({ allow: old = [], owner }: Manifest, { allow: now = [] }: Manifest) {
  const added = now.filter((team) => team !== owner && !old.includes(team));
  if (added.length === 0 || old.includes('*')) return;

  yield `allow now lets in ${added.includes('*') ? 'every team' : added.join(', ')}`;
}

function* claims(before: Manifest, after: Manifest) {
  // A workflow's flags are not its author's claim: the router derives them from its steps.
  if (after.workflow) return;

  if (after.read_only && !before.read_only) yield 'it now claims to be read_only';
  else if (after.idempotent && !before.idempotent) yield 'it now claims to be idempotent';
}

/** Another mesh chooses the names under its prefix, and must not take over the calls of a local skill. */
function* source(before: Manifest, after: Manifest) {
  if (isImported(after) && !isImported(before)) yield 'it now comes from another mesh';
}

const CHECKS: Check[] = [
  confirm,
  bind,
  inputRules,
  capture,
  audit,
  allow,
  claims,
  source,
  changedCredential,
];

/**
 * The safeguards of one manifest that another lacks or loosens. A change that cannot be shown to
 * be at least as strict counts as a weakening. Version numbers play no part.
 */
export function weakenedSafeguards(reviewed: Manifest, offered: Manifest): string[] {
  const [before, after] = comparable(reviewed, offered);
  return [...new Set(CHECKS.flatMap((check) => [...check(before, after)]))];
}

/**
 * The `bind`, `input_rules` and `credential` of the serving version that a caller could avoid by
 * naming an earlier release. Fields that the earlier release does not accept are ignored.
 */
export function unguardedInput(serving: Manifest, earlier: Manifest): string[] {
  const [now, old] = comparable(serving, earlier);
  const shape = shapeOf(old.input_schema);
  const isTaken = ([path]: [string, unknown]) => shape.allows(path.split('.')[0] ?? path);

  const guards = {
    ...now,
    bind: Object.fromEntries(Object.entries(now.bind ?? {}).filter(isTaken)),
    input_rules: Object.fromEntries(Object.entries(now.input_rules ?? {}).filter(isTaken)),
  };
  const credential = now.credential && !old.credential ? changedCredential(now, old) : [];
  return [...bind(guards, old), ...inputRules(guards, old), ...credential];
}

/** The changes that must not reach callers until an operator has promoted them. */
export const changesToReview = (reviewed: Manifest, offered: Manifest): string[] => [
  ...weakenedSafeguards(reviewed, offered),
  ...changedToolText(reviewed, offered),
];
