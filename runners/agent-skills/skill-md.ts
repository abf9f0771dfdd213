import { isObject, type JsonObject, jsonFlaw } from '../../util/json.js';
import { utf8 } from '../../util/text.js';
import { parseYaml } from '../folders/yaml-text.js';

export interface SkillMd {
  /** The whole file, with no byte order mark and with `\n` for line breaks. */
  text: string;
  /** Undefined if the file has no frontmatter. */
  fields: JsonObject | undefined;
  /** The same with every value as it was typed, so that a version `1.10` is not the number 1.1. */
  typed: JsonObject;
  /** The fields that could be read only by putting quotes around them. */
  unquoted: string[];
  body: string;
}

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^---[ \t]*$/m;

/** A key whose value starts on the same line, with the further indented lines that continue it. */
const ENTRY = /^( *)([\w.-]+):[ \t]+([^\s#].*(?:\n+\1[ \t]+\S.*)*)/gm;

/** The description, which may also start on the next line. */
const DESCRIPTION = /^description:(?=\s)(.*(?:\n+[ \t]+\S.*)*)/m;

function isYaml(text: string): boolean {
  try {
    parseYaml(text);
    return true;
  } catch {
    return false;
  }
}

/** YAML reads `[Draft: …]`, or `Use when: …` on a line of its own, as a map. */
function isProse(entry: string): boolean {
  if (!isYaml(entry)) return false;

  const { description } = parseYaml(entry) as JsonObject;
  return ![description].flat().some(isObject);
}

/** Takes a value that YAML cannot read, such as `Use when: …`, as plain text. Clients do the same. */
function withQuotes(written: string): { yaml: string; unquoted: string[] } {
  const unquoted: string[] = [];

  function quoted(key: string, value: string): string {
    unquoted.push(key);
    const lines = value.split('\n').map((it) => it.trim());
    const text = lines
      .join(' ')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2');
    return `${key}: ${JSON.stringify(text)}${'\n'.repeat(lines.length - 1)}`;
  }

  const described = written.replace(DESCRIPTION, (entry, value: string) =>
    isProse(entry) ? entry : quoted('description', value),
  );
  if (isYaml(described)) return { yaml: described, unquoted };

  // `metadata` may say who can use the skill, so it is never guessed at.
  const yaml = described.replace(ENTRY, (entry, indent: string, key: string, value: string) =>
    key === 'metadata' || isYaml(entry) ? entry : indent + quoted(key, value),
  );
  return { yaml, unquoted };
}

function fieldsIn(yaml: string, schema: 'core' | 'failsafe'): JsonObject {
  const fields = parseYaml(yaml, { schema }) ?? {};
  if (!isObject(fields)) throw new Error('expected fields, such as name and description');

  const flaw = jsonFlaw(fields, { exact: false });
  if (flaw) throw new Error(`its frontmatter holds ${flaw}`);
  return fields;
}

function decoded(bytes: Buffer): string {
  try {
    return utf8.decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw new Error('it is not UTF-8 text; save it as UTF-8');
  }
}

/** Reads a `SKILL.md` as leniently as clients do. Throws with the cause if it cannot be read. */
export function parseSkillMd(bytes: Buffer): SkillMd {
  const text = decoded(bytes);
  if (!text.trim()) throw new Error('it is empty');

  const opening = OPENING.exec(text)?.[0];
  if (!opening && /^\s*skillmesh-[\w-]+:/m.test(text)) {
    throw new Error('it has skillmesh- settings outside a frontmatter; make its first line ---');
  }
  if (!opening) return { text, fields: undefined, typed: {}, unquoted: [], body: text };

  const rest = text.slice(opening.length);
  const closing = CLOSING.exec(rest);
  if (!closing) throw new Error('its frontmatter has no end; add a line with --- after it');

  // Empty lines stand in for the opening, so that an error names the line of the file.
  const { yaml, unquoted } = withQuotes(opening.replace(/./g, '') + rest.slice(0, closing.index));
  const body = rest.slice(closing.index + closing[0].length + 1);

  return {
    text,
    fields: fieldsIn(yaml, 'core'),
    typed: fieldsIn(yaml, 'failsafe'),
    unquoted,
    body,
  };
}
