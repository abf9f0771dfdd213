import { type Static, Type } from '@sinclair/typebox';
import { AnyObject, Closed } from '../fields.js';

/** The file that makes a folder an Agent Skill, as agentskills.io specifies it. */
export const SKILL_MD = 'SKILL.md';

/** Every Agent Skill has this tag. */
export const AGENT_SKILL_TAG = 'agent-skill';

/** The limits of MCP's skills extension, up to which every client must accept a skill. */
export const MOST_FILES = 512;
export const MOST_BYTES = 16 * 2 ** 20;

export const MOST_WORDS_LENGTH = 4000;

const File = Closed({
  path: Type.String({ minLength: 1 }),
  size: Type.Integer({ minimum: 0, maximum: MOST_BYTES }),
  digest: Type.String({ pattern: '^sha256:[\\da-f]{64}$' }),
});

/** What a runner tells the mesh about an Agent Skill's folder. The text itself stays with the runner. */
export const AgentSkill = Closed({
  frontmatter: AnyObject,
  files: Type.Array(File, { maxItems: MOST_FILES }),
  /** The words of the instructions, for `find`. They are never shown. */
  words: Type.Optional(Type.String({ maxLength: MOST_WORDS_LENGTH })),
});
export type AgentSkill = Static<typeof AgentSkill>;

/** The words come from the instructions, which only a call may give, under its policies. */
export function withoutWords<Described extends { agent_skill?: AgentSkill }>(manifest: Described) {
  if (!manifest.agent_skill) return manifest;

  const { words: _words, ...agent_skill } = manifest.agent_skill;
  return { ...manifest, agent_skill };
}

/** Names a file among all of a mesh's skills, as MCP does. */
export const fileUri = (root: string, path: string): string =>
  `skill://${root}/${path.split('/').map(encodeURIComponent).join('/')}`;
