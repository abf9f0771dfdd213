import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { codeOf, skill } from '../support/skills.js';
import { ALICE, usersMesh } from '../support/users.js';
import { step, workflow } from '../support/workflows.js';

const namesIn = (skills) => skills.map(({ name }) => name).sort();

test('groups narrow what a user can list, find, describe and call, within the rights of the agent', async () => {
  const mesh = await usersMesh(
    ...['tickets.open', 'refund', 'payroll'].map((name) => skill(name)),
    skill('hours', { tags: ['faq'] }),
    workflow('tickets.close', [step('refund')]),
  );
  const { alice, bob, web } = mesh;
  const nobody = web.onBehalfOf({ id: 'eve', groups: ['constructor', '__proto__'] });
  expect((await nobody.scope()).data).toHaveLength(5);

  await mesh.apply({
    agents: { web: { team: 'default', scope: { skills: ['tickets.*', 'refund', 'hours'] } } },
    groups: {
      '*': { tags: ['faq'] },
      support: { skills: ['tickets.*'] },
      finance: { skills: ['refund', 'payroll'] },
    },
  });

  for (const [caller, allowed] of [
    [alice, ['hours', 'tickets.close', 'tickets.open']],
    [bob, ['hours', 'refund']],
    [nobody, ['hours']],
    [web, ['hours', 'refund', 'tickets.close', 'tickets.open']],
  ]) {
    expect(namesIn((await caller.list()).data.skills)).toEqual(allowed);
    await expect.poll(async () => namesIn((await caller.scope()).data)).toEqual(allowed);

    for (const name of ['hours', 'payroll', 'refund', 'tickets.close', 'tickets.open']) {
      const code = allowed.includes(name) ? 'ok' : 'FORBIDDEN';
      const found = namesIn((await caller.find(name)).data.skills);

      expect(found.includes(name), name).toBe(code === 'ok');
      expect((await caller.describe(name)).ok, name).toBe(code === 'ok');
      expect(codeOf(await caller.invoke(name, {})), name).toBe(code);
    }
  }
  expect(JSON.stringify(await alice.invoke('refunt', {}))).not.toContain('refund');

  const cli = (...flags) =>
    runCli(['call', 'refund', '--agent', 'web', '--server', mesh.server, ...flags]);
  const [refused, allowed] = await Promise.all([
    cli('--user', 'al', '--group', 'support'),
    cli('--user', 'al', '--group', 'CN=x,DC=y', '--group', 'finance'),
  ]);
  expect(refused.stderr).toContain("none of the user's groups allows it");
  expect(allowed.code).toBe(0);
});

test('the scopes of many sets of groups are kept at once', async () => {
  const { web } = await usersMesh(skill('refund'));
  const scopeOf = (...groups) => web.onBehalfOf({ id: 'ada', groups }).scope();

  // A notice of the skill's arrival may still empty the cache.
  await expect
    .poll(async () => {
      const first = await scopeOf('a', 'b');
      await Promise.all(Array.from({ length: 300 }, (_, at) => scopeOf(`team ${at}`)));
      return first === (await scopeOf('b', 'a'));
    })
    .toBe(true);
});

test('a file that lacks the groups or approvers in force lifts no limit', async () => {
  const mesh = await usersMesh(skill('refund'));
  const limits = { groups: { finance: { skills: ['refund'] } }, approvers: { kim: {} } };
  await mesh.apply(limits);

  for (const section of Object.keys(limits)) {
    const { error } = await mesh.request('skill.admin.apply', { ...limits, [section]: undefined });
    expect(error.message).toContain(`write "${section}: {}"`);
  }
  expect(codeOf(await mesh.alice.invoke('refund', {}))).toBe('FORBIDDEN');

  await mesh.apply({ groups: {}, approvers: {} });
  expect(codeOf(await mesh.alice.invoke('refund', {}))).toBe('ok');
});

test('an approval is for one user, and nobody approves their own call', async () => {
  const mesh = await usersMesh(skill('refund', { confirm: true }));
  const { alice, bob, web } = mesh;
  const ask = async (caller) => (await caller.invoke('refund', {})).error.details.approval_id;
  const approval_id = await ask(alice);

  for (const herself of ['alice', 'Alice'])
    expect(codeOf(await mesh.as(herself, 'approve', approval_id))).toBe('FORBIDDEN');
  expect(codeOf(await mesh.as('bob', 'approve', await ask(bob)))).toBe('FORBIDDEN');
  expect(codeOf(await mesh.as('bob', 'deny', await ask(bob)))).toBe('ok');

  expect((await mesh.as('bob', 'approve', approval_id)).data).toMatchObject({
    state: 'approved',
    user: ALICE.id,
    groups: ['support'],
  });

  const carol = web.onBehalfOf({ ...ALICE, id: 'carol' });
  for (const other of [carol, web]) {
    expect(codeOf(await other.decision(approval_id))).toBe('APPROVAL_EXPIRED');
    expect(codeOf(await other.invoke('refund', {}, { approval_id }))).toBe('CONFIRMATION_REQUIRED');
  }
  expect((await alice.decision(approval_id)).data.state).toBe('approved');
  expect(codeOf(await alice.invoke('refund', {}))).toBe('ok');
});

test('approvers see and decide only the calls of their groups and skills', async () => {
  const mesh = await usersMesh(
    skill('refund', { confirm: true, tags: ['money'] }),
    skill('wipe', { confirm: true }),
  );
  await mesh.apply({
    approvers: {
      lead: { groups: ['support'] },
      cashier: { tags: ['money'] },
      both: { groups: ['finance'], skills: ['wi*'] },
      robert: { users: ['bob'] },
    },
  });

  const ids = {};
  for (const who of ['alice', 'bob', 'web']) {
    for (const name of ['refund', 'wipe'])
      ids[`${who} ${name}`] = (await mesh[who].invoke(name, {})).error.details.approval_id;
  }

  for (const [approver, theirs] of Object.entries({
    lead: ['alice refund', 'alice wipe'],
    cashier: ['alice refund', 'bob refund', 'web refund'],
    both: ['bob wipe'],
    robert: Object.keys(ids),
  })) {
    const listed = (await mesh.as(approver, 'list')).data.approvals;
    expect(listed.map((it) => it.approval_id)).toEqual(theirs.map((it) => ids[it]));

    for (const call of Object.keys(ids).filter((it) => !theirs.includes(it))) {
      for (const op of ['get', 'approve', 'deny'])
        expect(codeOf(await mesh.as(approver, op, ids[call]))).toBe('FORBIDDEN');
    }
  }

  expect(codeOf(await mesh.as('stranger', 'list'))).toBe('FORBIDDEN');
  expect(codeOf(await mesh.as('robert', 'approve', ids['bob wipe']))).toBe('FORBIDDEN');
  expect(codeOf(await mesh.as('both', 'approve', ids['bob wipe']))).toBe('ok');
  expect(codeOf(await mesh.bob.invoke('wipe', {}))).toBe('ok');
});
