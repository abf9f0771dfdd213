import {
  Document,
  type Node,
  Pair,
  parseDocument,
  Scalar,
  type ScalarTag,
  YAMLMap,
  YAMLSeq,
} from 'yaml';
import { keepDigits } from '../../../runners/folders/yaml-text.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { isApproximate, isLongDecimal } from '../../../util/numbers.js';

const LINE_WIDTH = 100;
/** A map or a list of words goes on one line if its JSON is no longer than this. */
const ONE_LINE = 64;

const HEADER =
  ' Imported from an OpenAPI document. Edit it freely: importing again keeps your changes.';

/** Writes a decimal with all of its digits, and a large float so that it is not read as an integer. */
const EXACT_NUMBER: ScalarTag = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value) => isLongDecimal(value) || isApproximate(value),
  test: /(?!)/,
  resolve: Number,
  stringify: ({ value }) => toJson(value),
};

const OPTIONS = {
  intAsBigInt: true,
  logLevel: 'error',
  customTags: (tags) => [EXACT_NUMBER, ...tags],
} satisfies Parameters<typeof parseDocument>[1];

/** Unquoted, `<<` merges maps and `{{` starts one. Folding a text that starts with a space changes it. */
const NEEDS_QUOTES = /^(<<$|\{\{|\s)/;

const isWord = (value: unknown) =>
  !Array.isArray(value) && !isObject(value) && !/[\s{]/.test(`${value}`);

const isWords = (value: unknown) => isWord(value) || (Array.isArray(value) && value.every(isWord));

/** A value as a part of a manifest, laid out as a person would write it. */
export function nodeOf(value: unknown): Node {
  if (Array.isArray(value)) {
    const flow = value.every(isWord) && toJson(value).length <= ONE_LINE;
    return Object.assign(new YAMLSeq(), { items: value.map(nodeOf), flow });
  }
  if (isObject(value)) {
    const items = Object.entries(value).map(([key, it]) => new Pair(nodeOf(key), nodeOf(it)));
    const flow = Object.values(value).every(isWords) && toJson(value).length <= ONE_LINE;
    return Object.assign(new YAMLMap(), { items, flow });
  }

  const scalar = new Scalar(value);
  if (typeof value !== 'string') return scalar;

  if (NEEDS_QUOTES.test(value)) scalar.type = 'QUOTE_DOUBLE';
  else if (value.includes('\n')) scalar.type = 'BLOCK_LITERAL';
  else if (value.length > LINE_WIDTH - 20 && value.includes(' ')) scalar.type = 'BLOCK_FOLDED';
  return scalar;
}

export const textOf = (document: Document): string =>
  document.toString({ lineWidth: LINE_WIDTH, doubleQuotedAsJSON: true });

/** These start a new paragraph of the file. */
const SECTIONS = ['endpoint', 'external_schemas', 'output_schema', 'x-openapi'];

export function manifestText(manifest: JsonObject): string {
  const document = new Document(nodeOf(manifest), OPTIONS);
  document.commentBefore = HEADER;

  for (const { key } of (document.contents as YAMLMap<Scalar<string>>).items) {
    key.spaceBefore = SECTIONS.includes(key.value);
  }
  return textOf(document);
}

/** A file with its comments and layout, for changing single values. */
export function editable(text: string): Document {
  const document = parseDocument(text, OPTIONS);
  keepDigits(document);
  return document;
}
