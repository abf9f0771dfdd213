import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../fields.js';

/** The file that makes a folder an Agent Skill, as agentskills.io specifies it. */
export const SKILL_MD = 'SKILL.md';

/** Every Agent Skill has this tag. */
export const AGENT_SKILL_TAG = 'agent-skill';

/** The limits of MCP's skills extension, up to which every client must accept a skill. */
export const MOST_FILES = 512;
export const MOST_BYTES = 16 * 2 ** 20;

export const MOST_WORDS = 2000;

/** The specification's rules for a frontmatter. */
export const NAME_RULE = /^[a-z\d]+(-[a-z\d]+)*$/;
export const LONGEST_NAME = 64;
export const LONGEST_DESCRIPTION = 1024;
export const LONGEST_COMPATIBILITY = 500;

// Clients refuse a whole list of skills for one entry that breaks a rule, so none may be registered.
const Frontmatter = Type.Object({
  name: Type.String({ pattern: NAME_RULE.source, maxLength: LONGEST_NAME }),
  description: Type.String({ minLength: 1, maxLength: LONGEST_DESCRIPTION }),
  compatibility: Type.Optional(Type.String({ minLength: 1, maxLength: LONGEST_COMPATIBILITY })),
  metadata: Type.Optional(Type.Record(Type.String(), Type.String())),
});

const File = Closed({
  path: Type.String({
    pattern: '^[^./][^/]*(/[^./][^/]*)*$',
    'x-expected': 'a path in the folder',
  }),
  size: Type.Integer({ minimum: 0, maximum: MOST_BYTES }),
  digest: Type.String({ pattern: '^sha256:[\\da-f]{64}$' }),
});

/** What a runner tells the mesh about an Agent Skill's folder. The text itself stays with the runner. */
export const AgentSkill = Closed({
  frontmatter: Frontmatter,
  files: Type.Array(File, { maxItems: MOST_FILES }),
  /** How often the instructions have each word, for `find`. It is never shown. */
  words: Type.Optional(
    Type.Record(Type.String(), Type.Integer({ minimum: 1 }), { maxProperties: MOST_WORDS }),
  ),
});
export type AgentSkill = Static<typeof AgentSkill>;

export function agentSkillFaults({ files }: AgentSkill): string[] {
  const paths = new Set(files.map((it) => it.path));
  const isSound = paths.has(SKILL_MD) && paths.size === files.length;
  return isSound ? [] : [`agent_skill.files: expected ${SKILL_MD}, and each file once`];
}

/** The words come from the instructions, which only a call may give, under its policies. */
export function withoutWords<Described extends { agent_skill?: AgentSkill }>(manifest: Described) {
  if (!manifest.agent_skill) return manifest;

  const { words: _words, ...agent_skill } = manifest.agent_skill;
  return { ...manifest, agent_skill };
}

/**
 * Names a file among all of a mesh's skills. MCP wants its `folder` to have the frontmatter's name,
 * which may differ from the skill's name on the mesh.
 */
export function fileUri(skill: string, folder: string, path: string): string {
  const root = folder === skill ? skill : `${skill}/${folder}`;
  return `skill://${root}/${path.split('/').map(encodeURIComponent).join('/')}`;
}
