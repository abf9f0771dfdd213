import { SkillError } from 'skillmesh';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { calling, startModel } from '../support/model.js';
import { codeOf, skill } from '../support/skills.js';
import { type Json, openWire } from '../support/wire.js';

// The SDKs' own loops run these tools in test/extended/agent-sdks.test.ts.

let paid: number[];
beforeEach(() => {
  paid = [];
});

let mesh: TestMesh;
let wire: Json;
beforeAll(async () => {
  mesh = await startMesh({
    skills: [
      skill('pay_bill', {
        confirm: 'input.sum > 100',
        dryRun: ({ sum }) => ({ summary: `Would pay ${sum}.` }),
        execute: ({ sum }) => paid.push(sum),
      }),
      skill('pay_rent', {
        calls: ['pay_bill'],
        async execute(input, ctx) {
          const { data, error } = await ctx.invoke('pay_bill', input);
          if (error) throw new SkillError(error.code, error.message, error);
          return data;
        },
      }),
      skill('pay_tax', {
        execute: undefined,
        workflow: { steps: [{ id: 'pay', skill: 'pay_bill', input: { sum: '{{input.sum}}' } }] },
      }),
      skill('pay_self', {
        bind: { name: '{{user.name}}' },
        input_schema: { properties: { name: { type: 'string' } } },
      }),
    ],
  });
  wire = await openWire(mesh.server);
});
afterAll(() => wire.close().then(mesh.close));

/** One turn's tools, called as the AI SDK calls them. */
async function turn(options = {}) {
  const found = await mesh.client.find('pay');
  const { tools } = mesh.client.offer(found.data, { format: 'ai-sdk', ...options });

  return (name: string, sum: number, toolCallId: string, more = {}): Promise<Json> =>
    tools[name].execute({ sum }, { toolCallId, messages: [], ...more });
}

const decide = (op: string, approval_id: string) =>
  wire.request('skill.approval.kim', { op, approval_id });

/** A person who decides while the call waits. */
const person = (op: string) => ({
  onApproval: vi.fn(({ approval_id }) => void setTimeout(decide, 20, op, approval_id)),
  approvalWaitMs: Infinity,
});

describe('the key of a tool call', () => {
  it.each([
    ['call_Ab3dE9fGh1jK2mN4pQ5r6789', 1],
    ['toolu_01A09q90qw90lq917835lq9', 1],
    ['call_4162774', 1],
    ['call_0', 2],
    ['call0', 2],
    ['functions.pay_bill:12', 2],
    ['pay_bill', 2],
    ['3', 2],
    ['', 2],
  ])('with the id "%s", run twice in each of two turns, pays %i times', async (id, times) => {
    for (const call of [await turn(), await turn()]) {
      expect(codeOf(await call('pay_bill', 5, id))).toBe('ok');
      expect(codeOf(await call('pay_bill', 5, id))).toBe('ok');
    }
    expect(paid).toHaveLength(times);
  });

  it('differs with the session and the input, however long the id', async () => {
    const [ann, bob] = [await turn({ session_id: 'ann' }), await turn({ session_id: 'bob' })];
    const id = 'x'.repeat(2000);

    await ann('pay_bill', 1, id);
    await ann('pay_bill', 2, id);
    await bob('pay_bill', 1, id);
    expect(paid).toEqual([1, 2, 1]);
  });
});

it("gives each call the offer's session, trace and dry run", async () => {
  const values = { name: 'Ann' };
  await mesh.client.context({ op: 'set', zone: 'user', session_id: 's1', values });

  const call = await turn({ session_id: 's1', trace_id: 't1' });
  expect(await call('pay_self', 1, 'a')).toMatchObject({ data: values, trace_id: 't1' });

  await (await turn({ dry_run: true }))('pay_bill', 1, 'a');
  expect(paid).toEqual([]);
});

describe('a call that needs approval', () => {
  it.each(['pay_bill', 'pay_rent', 'pay_tax'])('waits, and runs once: %s', async (name) => {
    const kim = person('approve');
    const call = await turn(kim);

    expect(codeOf(await call(name, 200, 'once'))).toBe('ok');
    expect(codeOf(await call(name, 200, 'once'))).toBe('ok');
    expect(paid).toEqual([200]);
    expect(kim.onApproval.mock.calls).toMatchObject([
      [{ skill: name, input: { sum: 200 }, summary: 'Would pay 200.' }],
    ]);
  });

  it('ends with the denial', async () => {
    const call = await turn(person('deny'));
    expect(codeOf(await call('pay_bill', 300, 'denied'))).toBe('APPROVAL_DENIED');
  });

  it('is not approved by what onApproval returns, and runs in a later turn once it is', async () => {
    const first = await (await turn({ onApproval: () => true }))('pay_bill', 400, 'first');
    expect([codeOf(first), paid]).toEqual(['CONFIRMATION_REQUIRED', []]);

    await decide('approve', first.error.details.approval_id);
    await (await turn())('pay_bill', 400, 'second');
    expect(paid).toEqual([400]);
  });

  it('ends with an abort, as does any call after it', async () => {
    const stop = new AbortController();
    const onApproval = () => void setTimeout(() => stop.abort(), 20);
    const call = await turn({ onApproval, approvalWaitMs: Infinity });

    for (const sum of [500, 5]) {
      const answer = await call('pay_bill', sum, 'late', { abortSignal: stop.signal });
      expect(codeOf(answer)).toBe('CANCELLED');
    }
  });

  it('lets ask go on', async () => {
    const model = await startModel(calling('pay_bill', { sum: 600 }), 'Paid.');
    const asked = await mesh.client.ask('pay', { model: model.options, ...person('approve') });
    expect([asked.data.text, paid]).toEqual(['Paid.', [600]]);
  });
});
