import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Principal } from '../../contracts/messages/user.js';
import type { Settings } from '../settings.js';
import {
  type Rights,
  rightsOf,
  type ScopeTest,
  scopeTest,
  UNLIMITED,
  unlisted,
  withinGroups,
} from './rights.js';

export const NO_CONFIG = {
  cause: 'This secured mesh has no configuration: it is new, or JetStream has lost its data.',
  remedy:
    'An operator runs "skillmesh apply mesh.yaml", or "skillmesh apply --no-teams" to let every ' +
    'agent use every skill. After a loss, first disable and roll back again what should not serve.',
};

const LOCKOUT = failure('FORBIDDEN', NO_CONFIG.cause, { suggestion: NO_CONFIG.remedy });

const LOCKED_OUT: Rights = { objection: () => 'this mesh has no configuration' };

/** The group that every user is in. */
const EVERY_USER = '*';

/** Who may use what. While no agent and no group is listed, everyone may use everything. */
export class Teams {
  #agents = new Map<string, Rights>();
  #groups = new Map<string, ScopeTest>();

  constructor(private readonly settings: Settings) {
    settings.follow(({ agents = {}, groups = {} }) => {
      this.#agents = new Map(Object.entries(agents).map(([name, it]) => [name, rightsOf(it)]));
      this.#groups = new Map(Object.entries(groups).map(([name, it]) => [name, scopeTest(it)]));
    });
  }

  get areSetUp(): boolean {
    return this.#agents.size > 0;
  }

  /** The error that every agent gets while a secured mesh has no configuration. */
  get lockout(): Failure | undefined {
    return this.settings.isMissing ? LOCKOUT : undefined;
  }

  of({ agent, user }: Principal): Rights {
    if (this.settings.isMissing) return LOCKED_OUT;

    const rights = this.areSetUp ? (this.#agents.get(agent) ?? unlisted(agent)) : UNLIMITED;
    if (!user || this.#groups.size === 0) return rights;

    const groups = [EVERY_USER, ...(user.groups ?? [])];
    return withinGroups(
      rights,
      groups.flatMap((name) => this.#groups.get(name) ?? []),
    );
  }

  /** For the calls that a skill makes. */
  ofOwner(team: string): Rights {
    return this.areSetUp ? rightsOf({ team }) : UNLIMITED;
  }
}
