import type { Logger } from '../../bus/logger.js';
import { contractChanges } from '../../contracts/contract.js';
import { failure } from '../../contracts/errors.js';
import { isObject } from '../../contracts/json.js';
import type { Manifest } from '../../contracts/manifest.js';
import { didYouMean } from '../../contracts/names.js';
import { clip } from '../../contracts/text.js';
import type { Intake } from '../intake.js';
import type { Entry } from './entry.js';
import { mcpHost } from './mcp-host.js';
import { McpServer } from './server.js';
import { manifestOf, readTool, type Tool } from './tool-manifest.js';

const MOST_CONTRACTS = 1000;

export interface Services {
  intake: Intake;
  log: Logger;
  announce(): Promise<void>;
}

/** The tools of one server, kept on the mesh as skills. */
export class Tools {
  readonly server: McpServer;
  /** By tool: how it was last listed, and the skill that was made of it. */
  #listed = new Map<string, string>();
  readonly #hosted = new Map<string, { manifest: Manifest; number: number }>();

  constructor(
    private readonly entry: Entry,
    private readonly services: Services,
  ) {
    this.server = new McpServer(entry, services.log, (tools) => this.#follow(tools));
  }

  #originOf(name: string): string {
    return `${this.entry.origin}: ${clip(name, 200)}`;
  }

  #follow(tools: unknown[]): void {
    const before = this.#listed;
    this.#listed = new Map();

    for (const [index, tool] of tools.entries()) {
      const name = isObject(tool) && typeof tool.name === 'string' ? tool.name : `#${index + 1}`;
      if (this.#listed.has(name)) continue;

      const text = JSON.stringify(tool);
      this.#listed.set(name, text);
      if (before.get(name) !== text && !this.entry.disabledTools.includes(name)) {
        this.#take(name, tool);
      }
    }

    for (const name of before.keys()) if (!this.#listed.has(name)) this.#drop(name);
    if (before.size === 0 && tools.length > 0) this.#warnOfStrangers();
    void this.services.announce();
  }

  /** A guard on a misspelt tool would guard nothing, and nobody would notice. */
  #warnOfStrangers(): void {
    const { disabledTools, settings } = this.entry;

    for (const name of [...disabledTools, ...Object.keys(settings.tools ?? {})]) {
      if (this.#listed.has(name)) continue;

      const cause = `it has no tool "${name}"${didYouMean(name, this.#listed.keys())}`;
      this.services.log.warn({ cause }, 'mcp_setting_unused');
    }
  }

  #take(name: string, listed: unknown): void {
    const tool = readTool(listed);
    const read = tool.ok ? manifestOf(tool.data, this.entry) : tool;

    if (tool.ok && read.ok) {
      const last = this.#hosted.get(name);
      const isSame = last && contractChanges(last.manifest, read.data).length === 0;
      this.#host(tool.data, read.data, isSame ? last.number : 0);
    } else if (!read.ok) {
      const cause = `${this.#originOf(name)}: ${this.entry.mask(read.error.message)}`;
      this.#drop(name);
      void this.services.intake.take(failure('MANIFEST_INVALID', cause));
    }
  }

  /**
   * A tool has no version, and its server's says nothing of its schemas. So each contract takes the
   * first number that the registry has free or holds for it, and all runners arrive at the same.
   */
  #host(tool: Tool, unnumbered: Manifest, number: number): void {
    const manifest = { ...unnumbered, version: `0.1.${number}` };
    this.#hosted.set(tool.name, { manifest, number });

    const renumber = () => {
      if (number + 1 === MOST_CONTRACTS) return false;
      this.#host(tool, unnumbered, number + 1);
      return true;
    };

    const host = () => ({ ...mcpHost(manifest, tool, this.server, this.entry.mask), renumber });
    const origin = this.#originOf(tool.name);
    void this.services.intake.take({ ok: true, data: { origin, manifest, host } });
  }

  #drop(name: string): void {
    this.#hosted.delete(name);
    this.services.intake.drop(this.#originOf(name));
  }
}
