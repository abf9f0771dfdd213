import { isTextBlock } from '../../contracts/manifest/mcp.js';
import { canonicalJson, isObject, jsonFlaw } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';
import { withoutNulls } from './transports/messages.js';

/** The types of block that the protocol defines. In them, a null means that the field is absent. */
const KNOWN_TYPES: unknown[] = ['text', 'image', 'audio', 'resource', 'resource_link'];
/**
 * Nested fields that the protocol also defines. `_meta` is not among them, since its content is the
 * server's own.
 */
const NESTED = ['annotations', 'resource', 'icons', 'arguments', 'messages', 'content'];

/** A part of a message without the nulls that stand for absent fields. */
export function tidied(part: unknown): unknown {
  if (Array.isArray(part)) return part.map(tidied);
  if (!isObject(part)) return part;

  const fields = withoutNulls(part);
  for (const name of NESTED) if (name in fields) fields[name] = tidied(fields[name]);
  return fields;
}

/** A block that strict clients take. One of an unknown type stays as it came. */
export const readBlock = (block: unknown): unknown =>
  isObject(block) && KNOWN_TYPES.includes(block.type) ? tidied(block) : block;

/** A text block with nothing beside its text, such as an audience. */
export const isBareText = (block: unknown): block is { text: string } =>
  isTextBlock(block) && Object.keys(block).length === 2;

export const joinedText = (content: unknown[]): string =>
  content
    .filter(isTextBlock)
    .map((block) => block.text)
    .join('\n');

const areEqual = (one: unknown, other: unknown) =>
  !jsonFlaw(one) && canonicalJson(one) === canonicalJson(other);

/** Whether a block is this value: the same block, the same string, or its JSON as text. */
function isRepeatOf(value: unknown, block: unknown): boolean {
  if (isObject(value) && areEqual(block, readBlock(value))) return true;
  if (!isBareText(block)) return false;
  if (block.text === value) return true;

  const parsed = tryParseJson(block.text);
  return parsed !== undefined && areEqual(parsed, value);
}

/**
 * The content blocks that add something to a structured result. Most servers repeat that result as
 * content for older clients: whole, as the value of its only field, or as one block for each item
 * of a list.
 */
export function contentBeyond(structured: unknown, content: unknown[]): unknown[] {
  const fields = isObject(structured) ? Object.values(structured) : [];
  const wholes = fields.length === 1 ? [structured, fields[0]] : [structured];

  const isItemByItem = (list: unknown) =>
    Array.isArray(list) &&
    list.length === content.length &&
    list.every((item, index) => isRepeatOf(item, content[index]));
  if (wholes.some(isItemByItem)) return [];

  // The text around an image says what the image is, so mixed content stays whole.
  if (content.length > 1 && !content.every(isTextBlock)) return content;
  return content.filter((block) => !wholes.some((whole) => isRepeatOf(whole, block)));
}
