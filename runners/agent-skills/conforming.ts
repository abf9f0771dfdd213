import { SkillCatalogError, skillEntry } from '@modelcontextprotocol/server/ext/skills';
import { stringify } from 'yaml';
import {
  LONGEST_COMPATIBILITY,
  LONGEST_DESCRIPTION,
  SKILL_MD,
} from '../../contracts/manifest/agent-skill.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { firstCharacters } from '../../util/text.js';
import { conformingName } from './names.js';
import { metadataOf } from './settings.js';
import type { SkillMd } from './skill-md.js';

export interface Identity {
  name: string;
  description: string;
}

const asText = (value: unknown) => (typeof value === 'string' ? value : toJson(value));

function rewritten({ fields, typed, body }: SkillMd, { name, description }: Identity): string {
  const metadata = Object.entries(metadataOf(typed)).map(([key, it]) => [key, asText(it ?? '')]);
  const compatibility = asText(typed.compatibility ?? '');

  const mended = {
    ...fields,
    name,
    description: firstCharacters(description, LONGEST_DESCRIPTION),
    compatibility: firstCharacters(compatibility, LONGEST_COMPATIBILITY) || undefined,
    metadata: isObject(typed.metadata) ? Object.fromEntries(metadata) : undefined,
  };

  // With each value on one line and no aliases, every client's parser reads it alike.
  const yaml = stringify(JSON.parse(toJson(mended)), {
    defaultKeyType: 'PLAIN',
    defaultStringType: 'QUOTE_DOUBLE',
    doubleQuotedAsJSON: true,
    lineWidth: 0,
  });
  return `---\n${yaml}---\n${body}`;
}

/**
 * A `SKILL.md` that MCP clients accept, and its frontmatter as they read it. They refuse a skill
 * that breaks the specification, so such a file gets a new frontmatter. Any other stays as it is.
 */
export async function conforming(
  skillMd: SkillMd,
  identity: Identity,
): Promise<{ text: string; frontmatter: JsonObject }> {
  const name = conformingName(identity.name);
  const checked = async (text: string) => {
    const { frontmatter } = await skillEntry(name, { [SKILL_MD]: text });
    return { text, frontmatter };
  };
  const mend = () => checked(rewritten(skillMd, { ...identity, name }));

  if (skillMd.unquoted.length > 0) return mend();

  return checked(skillMd.text).catch((error) => {
    if (error instanceof SkillCatalogError) return mend();
    throw error;
  });
}
