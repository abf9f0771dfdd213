import type { Tool } from '@modelcontextprotocol/server';
import type { Client } from '../../agents/client.js';
import { toolNames } from '../../agents/offer/names.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { OFFERINGS, type Offering, relayOf } from '../../contracts/manifest/relays.js';
import type { SkillSummary } from '../../contracts/messages/agent.js';
import { isSkillName } from '../../contracts/names.js';
import { clip } from '../../util/text.js';
import { noMesh } from '../parts.js';
import { skillsAsResources } from './agent-skills.js';
import { CALL, FIND, JOB, JOB_TOOL, searchTools } from './own-tools.js';
import { directoryOf } from './relays/directory.js';
import { type SkillTool, skillTool } from './skill-tool.js';

/** The lists that a client is told to fetch again. */
export type ListName = 'tools' | Offering;

/** The skills in scope at one moment. */
class ScopeSnapshot {
  /** Those that are served as tools. */
  readonly tools: SkillSummary[];
  readonly #names: Map<string, string>;
  readonly #skills: Map<string, string>;
  readonly #described = new Map<string, SkillTool>();

  constructor(
    readonly scope: readonly SkillSummary[],
    private readonly mesh: Client,
  ) {
    this.tools = scope.filter((it) => !relayOf(it));
    const skills = this.tools.map((it) => it.name);

    this.#names = toolNames(skills, [FIND, CALL, JOB]);
    this.#skills = new Map([...this.#names].map(([skill, name]) => [name, skill]));
  }

  /**
   * Finds a tool. A name that is not in scope is still put to the router, which gives the best
   * error for it.
   */
  async find(name: string): Promise<Outcome<SkillTool>> {
    const inScope = this.#skills.get(name) ?? (this.#names.has(name) ? name : undefined);
    const known = inScope && this.#described.get(inScope);
    if (known) return { ok: true, data: known };

    const skill = inScope ?? name.replaceAll('__', '.');
    if (!isSkillName(skill)) {
      return failure('SKILL_NOT_FOUND', `There is no skill named ${clip(name, 200)}.`);
    }

    const manifest = await this.mesh.describe(skill);
    if (!manifest.ok) return manifest;

    const data = skillTool(manifest.data, this.#names);
    if (inScope) this.#described.set(inScope, data);
    return { ok: true, data };
  }
}

/** The tools that one user's clients are shown. */
export class Catalogue {
  #view: ScopeSnapshot | undefined;
  #listed: { view?: ScopeSnapshot; tools: Tool[] } = { tools: searchTools() };
  readonly #offered: Record<Offering, string> = { resources: '', prompts: '' };
  /** Whether the last listing reached the mesh. */
  isCurrent = false;

  constructor(
    private readonly mesh: () => Client | undefined,
    private readonly maxTools: number,
    private readonly onChange: (list: ListName) => void,
  ) {}

  /** Returns the previous list while the mesh cannot be reached. */
  async tools(): Promise<Tool[]> {
    const view = await this.#fetchView();
    const tools =
      view && (view === this.#listed.view ? this.#listed.tools : await this.#toolsIn(view));
    this.isCurrent = tools !== undefined;

    if (tools && view === this.#view && view !== this.#listed.view) {
      const isNews = JSON.stringify(tools) !== JSON.stringify(this.#listed.tools);
      this.#listed = { view, tools };
      if (isNews) this.onChange('tools');
    }
    return tools ?? this.#listed.tools;
  }

  /** Tells of each list that has changed since the last look. */
  async refresh(): Promise<void> {
    await this.tools();

    const [mesh, view] = [this.mesh(), this.#view];
    const hasRelays = view && view.tools.length < view.scope.length;
    const directory = mesh && hasRelays ? await directoryOf(mesh) : undefined;

    if (directory?.ok === false) {
      this.isCurrent = false;
      return this.noteOutage();
    }

    const ofSkills = skillsAsResources(view?.scope ?? [])
      .map(({ name, version, description }) => `\n${name} ${version} ${description}`)
      .join('');

    for (const offering of OFFERINGS) {
      const ofServers = directory?.data.stateOf(offering) ?? '';
      const state = offering === 'resources' ? ofServers + ofSkills : ofServers;
      if (state !== this.#offered[offering]) this.onChange(offering);
      this.#offered[offering] = state;
    }
  }

  /** While the mesh is away, clients get no resources or prompts. So they must be told when it is back. */
  noteOutage(): void {
    for (const offering of OFFERINGS) this.#offered[offering] = '';
  }

  /** By the name of the tool or of the skill. */
  async find(name: string): Promise<Outcome<SkillTool>> {
    const mesh = this.mesh();
    if (!mesh) return noMesh();

    await this.#fetchView();
    return (this.#view ?? new ScopeSnapshot([], mesh)).find(name);
  }

  async #fetchView(): Promise<ScopeSnapshot | undefined> {
    const mesh = this.mesh();
    const scope = await mesh?.scope();
    if (!mesh || !scope?.ok) return undefined;

    if (scope.data !== this.#view?.scope) this.#view = new ScopeSnapshot(scope.data, mesh);
    return this.#view;
  }

  async #toolsIn(view: ScopeSnapshot): Promise<Tool[] | undefined> {
    if (view.tools.length > this.maxTools) return searchTools(view.tools);

    const found = await Promise.all(view.tools.map((it) => view.find(it.name)));
    if (found.some((it) => !it.ok && it.error.retryable)) return undefined;

    const skills = found.flatMap((it) => (it.ok ? it.data : []));
    const hasJobs = skills.some((it) => it.manifest.async);
    return [...skills.map((it) => it.tool), ...(hasJobs ? [JOB_TOOL] : [])];
  }
}
