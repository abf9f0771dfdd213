import { ANONYMOUS } from '../contracts/names.js';

/** Every subject of the mesh. Callers pass only tokens that `contracts` has checked, or `*`. */
export const subjects = {
  agent: (verb: AgentVerb, agent?: string) => `skill.${verb}${agent ? `.${agent}` : ''}`,
  announce: (owner: string) => `skill.announce.${owner}`,
  heartbeat: (owner: string) => `skill.heartbeat.${owner}`,
  run: (owner: string, runnerId: string) => `skill.run.${owner}.${runnerId}`,
  result: (owner: string, routerId: string) => `skill.result.${owner}.${routerId}`,
  events: (type: string, skill?: string) => `skill.events.${type}${skill ? `.${skill}` : ''}`,
};

export type AgentVerb = 'invoke' | 'list' | 'describe';

export const ROUTER_QUEUE = 'skillmesh-routers';

/** The agent or owner that a subject names. Unlike a body, NATS permissions can vouch for it. */
export const senderOf = (subject: string): string => subject.split('.', 3)[2] ?? ANONYMOUS;

/** NATS does not check reply subjects, so a sender could aim an answer at a store or a runner. */
export const isInbox = (reply: string): boolean =>
  reply.startsWith('_INBOX') && reply.length <= 512;
