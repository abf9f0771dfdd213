import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readMeshFile } from '../../../dist/cli/flags/mesh-file.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/folders.js';
import { objectOf, policyMesh } from '../../support/policies.js';
import { skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

async function meshFile(text: string): Promise<string> {
  const file = join(await tempFolder(), 'mesh.yaml');
  writeFileSync(file, text);
  return file;
}

describe('mesh.yaml', () => {
  it.each([
    ['{name: a}', 'policies[0] (a): it does nothing'],
    ['{name: a, deny: true}, {name: a, confirm: true}', 'policies[1] (a): name: an earlier'],
    ['{name: a, deny: true, mask: [email]}', '(a): mask: it would never act'],
    ['{name: a, deny: false}', '(a): deny'],
    ['{name: a, confirm: false}', '(a): confirm'],
    ['{name: a, confirm: input.x > 1}', 'The condition goes in when'],
    ['{name: a, skills: [], deny: true}', '(a): skills'],
    ['{name: a, skill: [x], deny: true}', '(a): skill'],
    ['{name: a, mask: [mail]}', '(a): mask[0]'],
    [
      '{name: a, mask: [{pattern: "a(?=b)"}]}',
      '(a): mask[0].pattern: it cannot be matched in linear time',
    ],
    ['{name: a, mask: [{pattern: "a("}]}', '(a): mask[0].pattern: Invalid'],
    ['{name: a, when: "input.x >", deny: true}', '(a): when:'],
    ['{name: a, when: "user.id == 1", deny: true}', '(a): when: it cannot read user'],
    [
      '{name: a, when: "1 in caller.group", deny: true}',
      'caller has no group (did you mean "groups"?)',
    ],
    ['{name: a, when: ! has(input.x), deny: true}', 'starts with ! needs quotes'],
    ['{name: a, owner: x, deny: true}', '(a): owner:'],
  ])('with %s is refused', async (policies, message) => {
    const read: Json = await readMeshFile(await meshFile(`policies: [${policies}]`));
    expect(read.error.message).toContain(message);
  });
});

describe('the command line', () => {
  it('warns on apply, and shows policies in a dry run and a trace, and when they go', async () => {
    const mesh = await policyMesh(
      [skill('refund', { input_schema: objectOf({ amount: { type: 'number' } }) })],
      [],
    );
    const run = (...args: string[]) => runCli([...args, '--server', mesh.server]);

    const applied = await run(
      'apply',
      await meshFile(`policies:
  - { name: big, skills: [refund], when: input.amount > 1000, deny: For finance. }
  - { name: typo, when: has(input.amout), confirm: true }
  - { name: scan, skills: [refnud], after: scan_output }
  - { name: hide, mask: [email], audit: full }
`),
    );
    expect(applied.stdout).toContain('policies added: big, typo, scan, hide');
    expect(applied.stderr).toContain(
      'Policy typo: when reads input.amout (did you mean "amount"?)',
    );
    expect(applied.stderr).toContain('Policy scan: no registered skill matches refnud');
    expect(applied.stderr).toContain('scan_output cannot be its hook: it is not registered');
    expect(applied.stderr).not.toMatch(/Policy (big|hide)/);

    const dryRun = await run('call', 'refund', '{"amount": 5}', '--dry-run');
    expect(dryRun.stderr.trim()).toBe('policy hide applies: mask, audit');

    const { trace_id } = await mesh.call('refund', { amount: 5000 });
    await (await mesh.events()).waitFor({ trace_id });
    expect((await run('trace', trace_id)).stdout).toContain('The policy big refused refund.');

    expect((await run('apply', await meshFile('agents: {}'))).stdout).toContain(
      'policies removed: big, typo, scan, hide',
    );
  });
});
