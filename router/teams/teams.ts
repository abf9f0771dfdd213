import type { Settings } from '../settings.js';
import { type Rights, rightsOf, UNLIMITED, unlisted } from './rights.js';

/** Who belongs to which team. While no agent is listed, everyone may use everything. */
export class Teams {
  #agents = new Map<string, Rights>();

  constructor(settings: Settings) {
    settings.follow(({ agents = {} }) => {
      this.#agents = new Map(Object.entries(agents).map(([name, it]) => [name, rightsOf(it)]));
    });
  }

  get areSetUp(): boolean {
    return this.#agents.size > 0;
  }

  ofAgent(agent: string): Rights {
    return this.areSetUp ? (this.#agents.get(agent) ?? unlisted(agent)) : UNLIMITED;
  }

  /** For the calls that a skill makes. */
  ofOwner(team: string): Rights {
    return this.areSetUp ? rightsOf({ team }) : UNLIMITED;
  }
}
