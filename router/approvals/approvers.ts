import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Approver } from '../../contracts/mesh-config.js';
import type { Approval } from '../../contracts/messages/approval.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Settings } from '../settings.js';
import { scopeTest } from '../teams/rights.js';

type Request = Pick<Approval, 'skill' | 'user' | 'groups'>;

/** What one approver may see and decide. */
export interface Remit {
  readonly approver: string;
  covers(request: Request): boolean;
  isOwn(request: Request): boolean;
}

const folded = (name: string) => name.normalize('NFKC').toLowerCase();

/** Unless mesh.yaml gives their ids, `kim` is also taken to be `kim@` any domain, to be safe. */
function isSamePerson(approver: string, ids: string[] | undefined, user: string): boolean {
  const names = ids ? [user] : [user, user.replace(/@.*/s, '')];
  const own = [approver, ...(ids ?? [])].map(folded);
  return names.some((it) => own.includes(folded(it)));
}

/** Who may decide which requests. While mesh.yaml lists no approver, any may decide any. */
export class Approvers {
  #listed = new Map<string, Approver>();

  constructor(
    settings: Settings,
    private readonly catalogue: Pick<Catalogue, 'current'>,
  ) {
    settings.follow(({ approvers = {} }) => {
      this.#listed = new Map(Object.entries(approvers));
    });
  }

  remitOf(approver: string): Remit | Failure {
    const limits = this.#listed.size > 0 ? this.#listed.get(approver) : {};
    if (!limits) return failure('FORBIDDEN', `The approver ${approver} is not in mesh.yaml.`);

    const { groups, skills, tags, users } = limits;
    const inScope = (skills ?? tags) && scopeTest({ skills, tags });

    const coversSkill = (name: string) =>
      !inScope || inScope({ name, tags: this.catalogue.current(name)?.manifest.tags ?? [] });
    const coversUser = (theirs: string[] = []) =>
      !groups || groups.some((it) => theirs.includes(it));

    return {
      approver,
      covers: (request) => coversSkill(request.skill) && coversUser(request.groups),
      isOwn: ({ user }) => user !== undefined && isSamePerson(approver, users, user),
    };
  }
}
