import { readFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { inRepository } from '../support/repository.js';
import { startSecuredNats } from '../support/secured.js';

const nats = await startSecuredNats(
  ['agent', 'runner', 'approver', 'operator'].flatMap((it) => [`${it}.own`, `${it}.other`]),
);
afterAll(() => nats.close());

const IDENTITIES = {
  agent: 'agent.own',
  runner: 'runner.own',
  approver: 'approver.own',
  operator: 'operator.own',
  router: 'router.main',
};

/** What each row of the table comes down to. NAME is an agent, an owner, an approver or an operator. */
const ACTIONS: Record<string, string[]> = {
  'Call, list and describe as an agent': [
    'pub skill.invoke.NAME',
    'pub skill.list.NAME',
    'pub skill.describe.NAME',
  ],
  'Find skills and give feedback': ['pub skill.find.NAME', 'pub skill.feedback.NAME'],
  'Hear that the skills have changed': ['sub skill.changed'],
  'Say that the skills have changed': ['pub skill.changed'],
  'Follow jobs and approvals as an agent': ['pub skill.job.NAME', 'pub skill.decision.NAME'],
  "Use an agent's context": ['pub skill.context.NAME'],
  "Connect and revoke its users' accounts": ['pub skill.credential.NAME'],
  "Read an agent's answers": ['sub _INBOX_NAME.>'],
  'Announce skills and send heartbeats': ['pub skill.announce.NAME', 'pub skill.heartbeat.NAME'],
  'Hear calls to a runner': ['sub skill.run.NAME.r1', 'sub skill.run.NAME.*'],
  'Send results and nested calls': ['pub skill.result.NAME.r1.1', 'pub skill.nested.NAME.r1'],
  "Read a runner's answers": ['sub _INBOX:runner.NAME.>'],
  'Send calls to a runner': ['pub skill.run.NAME.r1'],
  'See and decide approvals': ['pub skill.approval.NAME'],
  'Make changes as an operator': ['pub skill.admin.apply.NAME', 'pub skill.admin.state.NAME'],
  'Read by `skill.admin`': ['pub skill.admin.list', 'pub skill.admin.status'],
  'Search the audit record': ['pub skill.admin.audit'],
  "Read the audit record's store": [
    'sub skill.audit.>',
    'pub $JS.API.STREAM.MSG.GET.skillmesh_audit',
    'pub $JS.API.CONSUMER.CREATE.skillmesh_audit',
  ],
  'Write the audit record': [
    'pub skill.audit.start',
    'pub $JS.API.STREAM.PURGE.skillmesh_audit',
    'pub $JS.API.STREAM.MSG.DELETE.skillmesh_audit',
  ],
  'Ask `$SRV` for runners': ['pub $SRV.PING'],
  'Read events': [
    'sub skill.events.>',
    'pub $JS.API.CONSUMER.CREATE.skillmesh_events.a',
    'pub $JS.API.STREAM.MSG.GET.skillmesh_events',
  ],
  'Write events': [
    'pub skill.events.call.completed.a',
    'pub skill.index',
    'pub $JS.API.STREAM.PURGE.skillmesh_events',
  ],
  'Read and write the stores': [
    'pub $KV.skillmesh_config.mesh',
    'pub skill.queue',
    'pub $JS.API.STREAM.MSG.GET.KV_skillmesh_manifests',
    'pub $JS.API.CONSUMER.CREATE.KV_skillmesh_manifests',
    'sub skill.stored.>',
    'sub _INBOX:router.>',
  ],
  'Ask and say which secret key is used': [
    'pub skill.keys.ask',
    'pub skill.keys.answer',
    'sub skill.keys.*',
  ],
};

const page = readFileSync(inRepository('docs/security.md'), 'utf8');
const [[, ...roles], , ...rows] = page
  .split('## Who may do what')[1]
  .split('\n## ')[0]
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );

/** The steps that the server lets this identity take. */
async function allowed(identity: string, steps: string[]): Promise<string[]> {
  const wire = await nats.wireAs(identity);
  const refused: string[] = [];

  const watching = (async () => {
    for await (const status of wire.nats.status()) {
      if (status.type === 'error')
        refused.push(`${status.error.operation.slice(0, 3)} ${status.error.subject}`);
      if (refused.includes('pub the.end')) return;
    }
  })();

  for (const [verb, subject] of [...steps, 'pub the.end'].map((step) => step.split(' '))) {
    if (verb === 'pub') wire.publish(subject);
    else wire.nats.subscribe(subject, { callback() {} });
  }

  await watching;
  await wire.close();
  return steps.filter((step) => !refused.includes(step));
}

test('the table in the manual has the rows and roles that are tested', () => {
  expect(rows.map(([action]) => action)).toEqual(Object.keys(ACTIONS));
  expect(roles).toEqual(Object.keys(IDENTITIES));
});

describe.each(rows)('%s', (action, ...cells) => {
  const stepsAs = (name: string) => ACTIONS[action].map((step) => step.replace('NAME', name));
  const all = [...stepsAs('own'), ...stepsAs('other')];

  test.each(roles.map((role, index) => [role, cells[index]]))('%s: %s', async (role, cell) => {
    expect(await allowed(IDENTITIES[role], all)).toEqual(
      { yes: all, own: stepsAs('own'), no: [] }[cell],
    );
  });
});

test.each(['agent', 'runner', 'approver', 'operator'])(
  'no wildcard or missing name widens what an %s may do',
  async (role) => {
    const steps = [
      'sub >',
      'sub skill.>',
      'sub *.>',
      'sub skill.invoke.*',
      'sub skill.run.*.*',
      'sub skill.result.own.>',
      'pub skill.invoke',
      'pub skill.admin.apply',
      'pub _INBOX_other.a',
    ];

    expect(await allowed(IDENTITIES[role], steps)).toEqual([]);
  },
);
