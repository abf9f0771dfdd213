import { allSkills } from '../../agents/all-skills.js';
import { ask } from '../../bus/messaging/messages.js';
import { subjects } from '../../bus/subjects.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { RunnerPage } from '../../contracts/messages/admin.js';
import type { PendingApprovals } from '../../contracts/messages/approval.js';
import { allPages } from '../../contracts/messages/pages.js';
import type { RolloutPage } from '../../contracts/messages/rollout.js';
import type { ActivityWatch } from './activity/watch.js';
import type { Connections } from './connections.js';
import { sharedCache } from './shared-cache.js';

export const noRole = (role: 'agent' | 'approver') =>
  failure('FORBIDDEN', `This console has no ${role}'s credentials.`, {
    suggestion: `Start it with --${role} NAME and --${role}-nkey FILE.`,
  });

/** What the console asks the routers, and how long each answer lasts. */
export function sourcesOf({ operator, operatorName, approver }: Connections, watch: ActivityWatch) {
  const admin = <Data>(op: string, body: object) =>
    ask<Data>(operator, subjects.admin(op, operatorName), body);

  const approval = async <Data>(body: object): Promise<Outcome<Data>> =>
    approver ? ask(approver.bus, subjects.approval(approver.name), body) : noRole('approver');

  const everyPage = <Page extends { cursor?: string }, Item>(
    op: string,
    itemsOf: (page: Page) => Item[],
  ) => allPages((cursor) => admin<Page>(op, { cursor }), itemsOf);

  const skills = sharedCache(10_000, () =>
    allSkills({ list: (request) => admin('list', request) }),
  );
  const runners = sharedCache(1000, () => everyPage('runners', (page: RunnerPage) => page.runners));
  const rollouts = sharedCache(3000, () => everyPage('status', (page: RolloutPage) => page.skills));
  const approvals = sharedCache(20_000, () => approval<PendingApprovals>({ op: 'list' }));
  const recent = sharedCache(3000, async () => (await watch.activity()).recent.figures());

  watch.onEvent(({ type }) => {
    if (type.startsWith('approval.')) approvals.markStale();
    if (type.startsWith('rollout.')) rollouts.markStale();
    if (/^(skill|runner|breaker|rollout)\./.test(type)) skills.markStale();
  });

  return { admin, approval, skills, runners, rollouts, approvals, recent };
}

export type Sources = ReturnType<typeof sourcesOf>;
