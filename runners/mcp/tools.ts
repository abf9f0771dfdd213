import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { didYouMean } from '../../contracts/names.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { toolSender } from './call-tool.js';
import type { Entry } from './file/entry.js';
import { type Caller, mcpHost, type Send, sharedCaller } from './mcp-host.js';
import type { SkillNames } from './names.js';
import type { ServerNeeds } from './needs.js';
import { withServerNamed } from './relays/links.js';
import { Relays } from './relays/relays.js';
import { McpServer } from './server.js';
import { hasTasksExtension } from './task-messages.js';
import { answerMsOf, manifestOf, readTool, type Tool } from './tool-manifest.js';
import { ToolVersions } from './tool-versions.js';
import { userCaller } from './users/user-caller.js';
import { UserSessions } from './users/user-sessions.js';

/** The tools of one server, kept on the mesh as skills, with the relays for what else it offers. */
export class Tools {
  readonly server: McpServer;
  readonly #users: UserSessions | undefined;
  readonly #relays: Relays;
  /** By tool: how it was last listed and named, and the skill that was made of it. */
  #listed = new Map<string, string>();
  readonly #hosted = new Map<string, ToolVersions>();

  constructor(
    private readonly entry: Entry,
    private readonly names: SkillNames,
    private readonly services: ServerNeeds,
  ) {
    const prefix = names.prefixOf(entry.name);

    this.#relays = new Relays(prefix, entry, (send) => this.#callerFor(send), services);
    this.server = new McpServer(entry, services.log, (tools, client) => {
      this.#relays.follow(client);
      this.#follow(tools, client !== undefined && hasTasksExtension(client));
    });
    this.#users = entry.forUsers && new UserSessions(entry.forUsers);
  }

  /** Resolves after the first attempt to start the server and to host what it offers. */
  async started(): Promise<void> {
    await this.server.started;
    await this.#relays.settled();
  }

  async close(): Promise<void> {
    this.#relays.close();
    await Promise.all([this.server.close(), this.#users?.close()]);
  }

  #callerFor(send: Send): Caller {
    const { server, entry } = this;
    const prefix = this.names.prefixOf(entry.name);
    const call = this.#users
      ? userCaller(send, this.#users, server, entry.mask)
      : sharedCaller(send, server, entry.mask);

    return async (run) => withServerNamed(prefix, await call(run));
  }

  #originOf(name: string): string {
    return `${this.entry.origin}: ${clip(name, 200)}`;
  }

  #follow(listed: unknown[], hasTasks: boolean): void {
    const tools = new Map<string, Tool | undefined>();
    for (const [index, tool] of listed.map((it) => readTool(it, hasTasks)).entries()) {
      const name = tool?.name ?? `#${index + 1}`;
      if (!tools.has(name)) tools.set(name, tool);
    }

    const wanted = [...tools.keys()].filter((name) => !this.entry.disabledTools.includes(name));
    const skillNames = this.names.of(this.entry, wanted);

    // These go first, since another tool may be about to take the name of one.
    for (const [name, versions] of this.#hosted) {
      const skillName = skillNames.get(name);
      if (!skillName?.ok || skillName.data !== versions.skillName) this.#drop(name);
    }

    const before = this.#listed;
    this.#listed = new Map();

    for (const [name, tool] of tools) {
      const skillName = skillNames.get(name);
      const text = toJson([tool, skillName]);

      this.#listed.set(name, text);
      if (skillName && before.get(name) !== text) this.#take(name, tool, skillName);
    }

    if (before.size === 0 && tools.size > 0) this.#warnOfUnknownTools();
    void this.services.announce();
  }

  /**
   * Warns of settings for tools that the server does not have, since a guard on a misspelt name
   * would silently do nothing.
   */
  #warnOfUnknownTools(): void {
    const { disabledTools, settings } = this.entry;

    for (const name of [...disabledTools, ...Object.keys(settings.tools ?? {})]) {
      if (this.#listed.has(name)) continue;

      const cause = `it has no tool "${name}"${didYouMean(name, this.#listed.keys())}`;
      this.services.log.warn({ cause }, 'mcp_setting_unused');
    }
  }

  #take(name: string, tool: Tool | undefined, skillName: Outcome<string>): void {
    const about = (cause: string) => `${this.#originOf(name)}: ${this.entry.mask(cause)}`;
    const onSchemaLeftOut = (cause: string) =>
      this.services.log.warn({ cause: about(cause) }, 'mcp_schema_ignored');

    const read =
      tool &&
      (skillName.ok ? manifestOf(skillName.data, tool, this.entry, onSchemaLeftOut) : skillName);

    if (tool && read?.ok) {
      const versions =
        this.#hosted.get(name) ?? new ToolVersions(this.#originOf(name), this.services.loader);

      this.#hosted.set(name, versions);
      const call = this.#callerFor(toolSender(tool, answerMsOf(tool, this.entry)));
      versions.offer(read.data, (manifest) => mcpHost(manifest, call));
    } else {
      const cause = read?.ok === false ? read.error.message : 'it has no name';
      this.#drop(name);
      void this.services.loader.take(failure('MANIFEST_INVALID', about(cause)));
    }
  }

  #drop(name: string): void {
    this.#hosted.get(name)?.drop();
    this.#hosted.delete(name);
  }
}
