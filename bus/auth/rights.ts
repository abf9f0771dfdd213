import type { Role } from '../../contracts/names.js';
import { EVENT_STREAM } from '../events/stream.js';
import { AGENT_VERBS, inboxes, READING_OPS, subjects } from '../subjects.js';

export const FIRST_OPERATOR = 'admin';

export interface Identity {
  role: Role;
  /** For a runner, the owner whose skills it hosts. */
  name: string;
}

/** A user's `permissions`, as nats-server reads them. */
interface Rights {
  publish: string[];
  subscribe: string[];
  allow_responses?: true;
}

const inbox = ({ role, name }: Identity) =>
  `${role === 'router' || role === 'operator' ? inboxes[role] : inboxes[role](name)}.>`;

const readingEvents = (api: string) => [
  `${api}.STREAM.INFO.${EVENT_STREAM}`,
  `${api}.STREAM.MSG.GET.${EVENT_STREAM}`,
  `${api}.CONSUMER.CREATE.${EVENT_STREAM}`,
  ...['CREATE', 'INFO', 'DELETE', 'MSG.NEXT'].map(
    (op) => `${api}.CONSUMER.${op}.${EVENT_STREAM}.>`,
  ),
];

const runnerRights = (owner: string) => ({
  publish: [
    subjects.announce(owner),
    subjects.heartbeat(owner),
    subjects.result(owner, '>'),
    subjects.nested(owner, '*'),
  ],
  subscribe: [subjects.run(owner, '*'), '$SRV.>'],
});

/** A router may host skills of any owner, and then acts as their runner towards the other routers. */
const ANY_RUNNER: Identity = { role: 'runner', name: '*' };

// Only routers may reach the stores, since permissions on single KV keys do not keep users apart.
const RIGHTS: Record<Role, (name: string, everyone: Identity[]) => Rights> = {
  agent: (name) => ({
    publish: AGENT_VERBS.map((verb) => subjects.agent(verb, name)),
    subscribe: [subjects.changed],
  }),

  runner: (owner) => ({
    ...runnerRights(owner),
    // Only `$SRV` requests use this. It allows one reply to a request, and a batch of calls needs
    // several.
    allow_responses: true,
  }),

  approver: (name) => ({ publish: [subjects.approval(name)], subscribe: [] }),

  operator: (name) => ({
    publish: [
      subjects.admin('*', name),
      // Only one key can make a change without a name, so the audit record still tells whose it was.
      ...(name === FIRST_OPERATOR ? ['*'] : READING_OPS).map((op) => subjects.admin(op)),
      '$SRV.>',
      ...readingEvents('$JS.API'),
      // The same, in any JetStream domain.
      ...readingEvents('$JS.*.API'),
    ],
    subscribe: [subjects.events('>')],
  }),

  router: (_name, everyone) => ({
    publish: [
      subjects.run('*', '*'),
      subjects.events('>'),
      subjects.eventIndex,
      subjects.changed,
      subjects.jobQueue,
      subjects.rollCall('*'),
      subjects.audit('>'),
      '$JS.>',
      '$KV.>',
      ...runnerRights(ANY_RUNNER.name).publish,
      inbox(ANY_RUNNER),
      ...new Set(everyone.filter(({ role }) => role !== 'router' && role !== 'runner').map(inbox)),
    ],
    subscribe: ['skill.>', '$SRV.>', inbox(ANY_RUNNER)],
  }),
};

/** The least that an identity needs. Each may also read its own inbox, and no other. */
export function rightsOf(identity: Identity, everyone: Identity[]): Rights {
  const rights = RIGHTS[identity.role](identity.name, everyone);
  return { ...rights, subscribe: [...rights.subscribe, inbox(identity)] };
}
