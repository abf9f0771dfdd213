import { ANONYMOUS } from '../contracts/names.js';

/** Every subject of the mesh. Callers pass only tokens that `contracts` has checked, or `*`. */
export const subjects = {
  agent: (verb: AgentVerb, agent?: string) => `skill.${verb}${agent ? `.${agent}` : ''}`,
  announce: (owner: string) => `skill.announce.${owner}`,
  heartbeat: (owner: string) => `skill.heartbeat.${owner}`,
  run: (owner: string, runnerId: string) => `skill.run.${owner}.${runnerId}`,
  result: (owner: string, routerId: string) => `skill.result.${owner}.${routerId}`,
  nested: (owner: string, routerId: string) => `skill.nested.${owner}.${routerId}`,
  approval: (approver?: string) => `skill.approval${approver ? `.${approver}` : ''}`,
  changed: 'skill.changed',
  jobQueue: 'skill.queue',
  eventIndex: 'skill.index',
  /** Where `rekey` asks which keys the routers encrypt with, and where they say so. */
  rollCall: (part: 'ask' | 'answer' | '*') => `skill.keys.${part}`,
  audit: (part: string) => `skill.audit.${part}`,
  /** Where a store's stream tells routers that a key was written. */
  stored: (store: string, key: string) => `skill.stored.${store}.${key}`,
  admin: (op: string, operator?: string) => `skill.admin.${op}${operator ? `.${operator}` : ''}`,
  events: (type: string, skill?: string) => `skill.events.${type}${skill ? `.${skill}` : ''}`,
};

export const AGENT_VERBS = [
  'invoke',
  'find',
  'feedback',
  'list',
  'describe',
  'context',
  'job',
  'decision',
  'credential',
] as const;
export type AgentVerb = (typeof AGENT_VERBS)[number];

/** Where a client echoes a router's keepalives. Every agent may publish there, and little else does. */
export const KEEPALIVE_VERB: AgentVerb = 'feedback';

/** The ops of `skill.admin` that never change anything. They need no name, and leave no audit record. */
export const READING_OPS = ['list', 'describe', 'status', 'runners', 'profile', 'audit'];

/** Where each role takes its answers. No name can hold a colon, so no two of these overlap. */
export const inboxes = {
  agent: (agent: string) => `_INBOX_${agent}`,
  runner: (owner: string) => `_INBOX:runner.${owner}`,
  approver: (name: string) => `_INBOX:approver.${name}`,
  router: '_INBOX:router',
  operator: '_INBOX',
};

/** Whether the subject holds the id of one runner or router, which alone acts on its messages. */
export const namesItsReceiver = (subject: string): boolean =>
  /^skill\.(run|result|nested)\./.test(subject);

export const ROUTER_QUEUE = 'skillmesh-routers';

const THIRD_TOKEN = /^[^.]*\.[^.]*\.([^.]*)/;

/** The agent or owner that a subject names. Unlike a body, NATS permissions can vouch for it. */
export const senderOf = (subject: string): string => THIRD_TOKEN.exec(subject)?.[1] ?? ANONYMOUS;

/** The operator that a subject of `skill.admin` names. */
export const operatorOf = (subject: string): string => subject.split('.')[3] ?? ANONYMOUS;

/** NATS does not check reply subjects, so a sender could aim an answer at a store or a runner. */
export const isInbox = (reply: string): boolean =>
  reply.startsWith('_INBOX') && reply.length <= 512;

/** The inbox of whoever may publish on this subject. */
export function inboxOf(subject: string): string {
  const [root, verb, sender] = subject.split('.', 3);
  if (root !== 'skill' || verb === 'admin' || !sender) return inboxes.operator;
  if (verb === 'approval') return inboxes.approver(sender);

  return AGENT_VERBS.some((it) => it === verb) ? inboxes.agent(sender) : inboxes.runner(sender);
}

export const isOwnInbox = (reply: string, subject: string): boolean =>
  isInbox(reply) && reply.startsWith(`${inboxOf(subject)}.`);
