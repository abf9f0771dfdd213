// A skill's name depends only on the file and on its own server's tools. So it is the same on every
// runner, whichever servers are up and in whatever order they start.

import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { RELAYS, relayName } from '../../contracts/manifest/relays.js';
import { isSkillName } from '../../contracts/names.js';
import { sha256 } from '../../util/json.js';
import type { Entry } from './file/entry.js';

const respelt = (name: string) =>
  (name.match(/[\w-]+/g)?.join('_') ?? '').replace(/^(?![A-Za-z])/, 'mcp_').slice(0, 56);

const hashed = (name: string) => `${respelt(name)}_${sha256(name).slice(0, 6)}`;

/** For a name that has lost its usual spelling to another. */
const spellingAfterClash = (name: string) =>
  `${respelt(name).slice(0, 46)}_${sha256(name).slice(0, 16)}`;

/**
 * Maps names to their spellings. If several would get the same spelling, only a name that is
 * already written that way keeps it.
 */
function spellings(names: string[], spell: (name: string) => string): Map<string, string> {
  const usual = new Map(names.map((name) => [name, spell(name)]));
  const users = new Map<string, number>();
  for (const spelling of usual.values()) users.set(spelling, (users.get(spelling) ?? 0) + 1);

  return new Map(
    [...usual].map(([name, spelling]) => {
      const isFree = spelling === name || users.get(spelling) === 1;
      return [name, isFree ? spelling : spellingAfterClash(name)];
    }),
  );
}

/** The names of the skills of one file. */
export class SkillNames {
  readonly #prefixes: Map<string, string>;
  /** The names that the operator has chosen, and the first tool in the file to have each. */
  readonly #chosen = new Map<string, { server: string; tool: string }>();

  /** `servers` includes those whose entry is invalid, so that no other takes their names meanwhile. */
  constructor(servers: string[], entries: Entry[]) {
    this.#prefixes = spellings(servers, (name) =>
      /^[ -~]{1,52}$/.test(name) ? respelt(name) : hashed(name),
    );

    for (const { name: server, settings, disabledTools } of entries) {
      for (const [tool, { name }] of Object.entries(settings.tools ?? {})) {
        if (!name || disabledTools.includes(tool) || this.#chosen.has(name)) continue;
        this.#chosen.set(name, { server, tool });
      }
    }
  }

  /** What the names of a server's skills start with. */
  prefixOf(server: string): string {
    return this.#prefixes.get(server) ?? server;
  }

  /** The name of each of the tools that a server lists. */
  of({ name: server, settings }: Entry, tools: string[]): Map<string, Outcome<string>> {
    const prefix = this.prefixOf(server);
    const isFree = (name: string) =>
      isSkillName(name) && !RELAYS.some((it) => name === relayName(prefix, it));
    const spelt = spellings(tools, (it) => (isFree(`${prefix}.${it}`) ? it : hashed(it)));
    const given = new Map(Object.entries(settings.tools ?? {}));

    const nameOf = (tool: string): Outcome<string> => {
      const chosen = given.get(tool)?.name;
      const name = chosen ?? `${prefix}.${spelt.get(tool)}`;
      const holder = this.#chosen.get(name) ?? { server, tool };

      const isGone = holder.server === server && !spelt.has(holder.tool) && !chosen;
      if (isGone || (holder.server === server && holder.tool === tool)) {
        return { ok: true, data: name };
      }

      const cause = `the file gives the name ${name} to "${holder.tool}" of "${holder.server}"`;
      return failure('MANIFEST_INVALID', `${cause}; give this tool another under skillmesh.tools`);
    };

    return new Map(tools.map((tool) => [tool, nameOf(tool)]));
  }
}
