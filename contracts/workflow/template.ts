import { isObject, type JsonObject } from '../../util/json.js';
import { jsonCopy, toJson } from '../../util/json-text.js';
import { asJson } from '../cel/as-json.js';
import { type Expression, expression, firstLineOf } from '../cel/expression.js';
import { valueAt } from '../schema/walk.js';

/** JSON whose texts may hold placeholders. It is parsed once, so no value is ever expanded again. */
export type Template =
  | { kind: 'literal'; value: unknown }
  | { kind: 'placeholder'; expression: Expression }
  | { kind: 'text'; parts: (string | Expression)[] }
  | { kind: 'list'; items: Template[] }
  | { kind: 'object'; fields: [string, Template][] };

/** CEL's strings, whose braces do not count, and braces. */
const TOKENS = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[{}]/gs;

/**
 * Given the text after a `{{`, finds its closing `}}`. It skips those within CEL maps and strings.
 */
function endOf(inside: string): number {
  let depth = 0;

  for (const { 0: token, index } of inside.matchAll(TOKENS)) {
    if (depth <= 0 && inside.startsWith('}}', index)) return index;
    if (token === '{') depth++;
    if (token === '}') depth--;
  }
  throw new Error('a "{{" has no "}}", or a quote or a brace inside it is not closed');
}

/** Names the placeholder in any error that the work throws. */
function inPlaceholder<Result>(text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new Error(`{{${text}}}: ${firstLineOf(error)}`);
  }
}

const placeholder = (text: string) => inPlaceholder(text, () => expression(text.trim()));

function* partsOf(text: string): Generator<string | Expression> {
  let rest = text;

  for (let start = rest.indexOf('{{'); start >= 0; start = rest.indexOf('{{')) {
    const inside = rest.slice(start + 2);
    const end = endOf(inside);

    yield rest.slice(0, start);
    yield placeholder(inside.slice(0, end));
    rest = inside.slice(end + 2);
  }
  yield rest;
}

function parseText(text: string): Template {
  const parts = [...partsOf(text)].filter((it) => it !== '');
  const [only = ''] = parts;

  if (parts.length > 1) return { kind: 'text', parts };
  return typeof only === 'string'
    ? { kind: 'literal', value: only }
    : { kind: 'placeholder', expression: only };
}

/** Throws if a placeholder is not sound. */
export function parseTemplate(value: unknown): Template {
  if (typeof value === 'string') return parseText(value);
  if (Array.isArray(value)) return { kind: 'list', items: value.map(parseTemplate) };
  if (!isObject(value)) return { kind: 'literal', value };

  const fields = Object.entries(value).map(([name, it]) => [name, parseTemplate(it)] as const);
  return { kind: 'object', fields: fields as [string, Template][] };
}

export function templateFaults(place: string, template: unknown): string[] {
  try {
    for (const { text, reads, checkLiterals } of expressionsIn(parseTemplate(template))) {
      inPlaceholder(text, checkLiterals);
      if (reads.some(([name]) => name === 'now')) throw new Error('only a condition can read now');
    }
    return [];
  } catch (error) {
    return [`${place}: ${firstLineOf(error)}`];
  }
}

export function expressionsIn(template: Template): Expression[] {
  switch (template.kind) {
    case 'literal':
      return [];
    case 'placeholder':
      return [template.expression];
    case 'text':
      return template.parts.filter((part) => typeof part !== 'string');
    case 'list':
      return template.items.flatMap(expressionsIn);
    case 'object':
      return template.fields.flatMap(([, field]) => expressionsIn(field));
  }
}

/** A copy, since whoever gets it may change it. A path that leads nowhere gives undefined. */
function resultOf({ text, path, evaluate }: Expression, scope: JsonObject): unknown {
  return inPlaceholder(text, () => {
    if (!path) return asJson(evaluate(scope));

    const value = valueAt(scope, path);
    return typeof value === 'object' ? jsonCopy(value) : value;
  });
}

function textOf(part: string | Expression, scope: JsonObject): string {
  if (typeof part === 'string') return part;

  const value = resultOf(part, scope);
  if (value === undefined) throw new Error(`{{${part.text}}} has no value`);
  return typeof value === 'string' ? value : toJson(value);
}

/**
 * Fills in a template. A placeholder that is a whole string keeps its value's type, and is left out
 * if it has no value. A placeholder within a longer text throws if it has none.
 */
export function render(template: Template, scope: JsonObject): unknown {
  switch (template.kind) {
    case 'literal':
      return template.value;
    case 'placeholder':
      return resultOf(template.expression, scope);
    case 'text':
      return template.parts.map((part) => textOf(part, scope)).join('');
    case 'list':
      return template.items.map((it) => render(it, scope)).filter((it) => it !== undefined);
    case 'object': {
      const rendered: JsonObject = {};

      for (const [name, field] of template.fields) {
        const value = render(field, scope);
        if (value !== undefined) rendered[name] = value;
      }
      return rendered;
    }
  }
}
