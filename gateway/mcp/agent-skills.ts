// MCP's skills extension. The SDK's `SkillsExtension` is not used, since it needs an `McpServer`
// and takes over all requests for resources, which hosted servers share.
import {
  fromJsonSchema,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import {
  SKILLS_EXTENSION_ID,
  SKILLS_GET_METHOD,
  SKILLS_LIST_METHOD,
} from '@modelcontextprotocol/server/ext/skills';
import type { Client } from '../../agents/client.js';
import {
  AGENT_SKILL_TAG,
  type AgentSkill,
  fileUri,
  SKILL_MD,
} from '../../contracts/manifest/agent-skill.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import type { SkillSummary } from '../../contracts/messages/agent.js';
import { isSkillName } from '../../contracts/names.js';
import { asList, isObject, type JsonObject } from '../../util/json.js';
import { noMesh } from '../parts.js';
import type { ResourceSource } from './relays/handlers.js';
import { type ClientRequest, callSkill, errorOf, invalidParams, metaOf } from './relays/request.js';

const PAGE_SIZE = 200;
const MOST_AS_RESOURCES = 20;

/** What a user may see differs from one to the next, and can change at any time. */
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

const listParams = fromJsonSchema<{ cursor?: string }>({
  type: 'object',
  properties: { cursor: { type: 'string' } },
});
const getParams = fromJsonSchema<{ uri: string }>({
  type: 'object',
  properties: { uri: { type: 'string' } },
  required: ['uri'],
});

interface Served extends AgentSkill {
  name: string;
  version: string;
}

const uriOf = ({ name, frontmatter }: Served, path: string) =>
  fileUri(name, frontmatter.name, path);

const entryOf = (skill: Served) => ({
  uri: uriOf(skill, SKILL_MD),
  frontmatter: skill.frontmatter,
  resources: skill.files.map(({ path, ...facts }) => ({ uri: uriOf(skill, path), ...facts })),
});

/** Undefined if the user has no Agent Skill of this name. */
async function described(mesh: Client, name: string): Promise<Served | undefined> {
  const manifest = await mesh.describe(name);
  if (!manifest.ok && manifest.error.code !== 'SKILL_NOT_FOUND') throw errorOf(manifest);
  if (!manifest.ok) return undefined;

  const { version, agent_skill } = manifest.data;
  return agent_skill && { name, version, ...agent_skill };
}

/** A URI can be escaped in several ways, so two are compared without their escapes. */
function unescaped(uri: string): string | undefined {
  try {
    return decodeURIComponent(uri);
  } catch {
    return undefined;
  }
}

async function fileAt(mesh: Client, uri: string) {
  const name = /^skill:\/\/([^/]+)\//.exec(uri)?.[1] ?? '';
  const skill = isSkillName(name) ? await described(mesh, name) : undefined;

  const wanted = unescaped(uri);
  const file = skill?.files.find(({ path }) => unescaped(uriOf(skill, path)) === wanted);
  return skill && file && { skill, ...file };
}

const isAgentSkill = ({ tags }: SkillSummary) => tags.includes(AGENT_SKILL_TAG);

async function scopeOf(mesh: Client): Promise<readonly SkillSummary[]> {
  const scope = await mesh.scope();
  if (!scope.ok) throw errorOf(scope);
  return scope.data;
}

async function allDescribed(mesh: Client, skills: SkillSummary[]): Promise<Served[]> {
  const found = await Promise.all(skills.map(({ name }) => described(mesh, name)));
  return found.flatMap((it) => it ?? []);
}

async function list(mesh: Client, cursor = '') {
  const rest = (await scopeOf(mesh))
    .filter((it) => it.name > cursor && isAgentSkill(it))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const page = rest.slice(0, PAGE_SIZE);

  return {
    skills: (await allDescribed(mesh, page)).map(entryOf),
    ...(rest.length > PAGE_SIZE && { nextCursor: page.at(-1)?.name }),
    ...UNCACHED,
  };
}

/** Some clients give their model the whole of `resources/list`, so a large catalogue stays out of it. */
export function skillsAsResources(scope: readonly SkillSummary[]): SkillSummary[] {
  const skills = scope.filter(isAgentSkill);
  return skills.length <= MOST_AS_RESOURCES ? skills : [];
}

async function listResources(mesh: Client): Promise<Resource[]> {
  const skills = await allDescribed(mesh, skillsAsResources(await scopeOf(mesh)));

  return skills.map((skill) => {
    const { name, description } = skill.frontmatter;
    return { uri: uriOf(skill, SKILL_MD), name, description, mimeType: 'text/markdown' };
  });
}

async function get(mesh: Client, uri: string) {
  const found = await fileAt(mesh, uri);
  if (found?.path !== SKILL_MD) throw invalidParams(`There is no skill at ${uri}.`);

  return { skill: entryOf(found.skill), ...UNCACHED };
}

/** An image holds its bytes and its type itself, and any other block in its `resource`. */
function binaryIn(piece: JsonObject): { bytes: Buffer; mimeType: string } {
  const [block] = asList(piece[MCP_CONTENT]).filter(isObject);
  const { data, blob, mimeType } = isObject(block?.resource) ? block.resource : (block ?? {});

  return { bytes: Buffer.from(`${data ?? blob ?? ''}`, 'base64'), mimeType: `${mimeType}` };
}

function joined(uri: string, pieces: JsonObject[]): ReadResourceResult['contents'][number] {
  if (pieces.every((it) => typeof it.content === 'string')) {
    const mimeType = /\.md$/i.test(uri) ? 'text/markdown' : 'text/plain';
    return { uri, mimeType, text: pieces.map((it) => it.content).join('') };
  }

  const parts = pieces.map(binaryIn);
  const blob = Buffer.concat(parts.map((it) => it.bytes)).toString('base64');
  return { uri, mimeType: parts[0]?.mimeType, blob };
}

async function read(uri: string, request: ClientRequest): Promise<ReadResourceResult> {
  const found = await fileAt(request.mesh, uri);
  if (!found) throw new ResourceNotFoundError(uri);

  // Clients check a file against the listed digest, so a canary must not answer in its place.
  const { name, version } = found.skill;
  const pieces: JsonObject[] = [];

  for (let offset = 0; ; ) {
    const answer = await callSkill(request, name, { file: found.path, offset }, { version });
    if (!answer.ok) throw errorOf(answer);

    pieces.push(answer.data);
    const next = Number(answer.data.next_offset);
    if (!(next > offset && next < found.size)) {
      return { contents: [joined(uri, pieces)], _meta: metaOf(answer) };
    }
    offset = next;
  }
}

export const agentSkillFiles: ResourceSource = { scheme: 'skill', list: listResources, read };

/** Lists Agent Skills to the extension's clients. `needsOf` gives nothing while the mesh is away. */
export function serveAgentSkills(
  server: Server,
  needsOf: (context: ServerContext) => { mesh: Client } | undefined,
): void {
  function meshOf(context: ServerContext): Client {
    const needs = needsOf(context);
    if (!needs) throw errorOf(noMesh());
    return needs.mesh;
  }

  server.registerCapabilities({ extensions: { [SKILLS_EXTENSION_ID]: {} } });
  server.setRequestHandler(SKILLS_LIST_METHOD, { params: listParams }, ({ cursor }, context) =>
    list(meshOf(context), cursor),
  );
  server.setRequestHandler(SKILLS_GET_METHOD, { params: getParams }, ({ uri }, context) =>
    get(meshOf(context), uri),
  );
}
