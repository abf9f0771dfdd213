import { SkillError } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../support/cli.js';
import { collectEvents } from '../support/events.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { calling, startModel } from '../support/model.js';
import { inRepository } from '../support/repository.js';
import { codeOf, skill } from '../support/skills.js';

const REQUEST = 'Refund order 12';
const input_schema = { required: ['id'], properties: { id: { type: 'integer' } } };
const refund = (args) => calling('orders__refund', args);

let refunded: number[];
beforeEach(() => {
  refunded = [];
});

let mesh: TestMesh;
beforeAll(async () => {
  mesh = await startMesh({
    skills: [
      skill('orders.refund', {
        description: 'Refunds an order.',
        input_schema,
        errors: ['TOO_LATE'],
        config: { bank: 'https://bank.internal' },
        execute({ id }) {
          if (id === 404) throw new SkillError('TOO_LATE', 'That order is too old.');
          refunded.push(id);
          return { state: 'refunded' };
        },
      }),
      skill('get_weather', { description: 'Tells the weather in a city.' }),
    ],
  });
});
afterAll(() => mesh.close());

async function ask(turns, options = {}, request = REQUEST) {
  const model = await startModel(...turns);
  const asked = await mesh.client.ask(request, {
    ...options,
    model: { ...model.options, ...options.model },
  });
  return { ...asked, sent: model.sent(), codes: asked.calls.map((it) => codeOf(it.answer)) };
}

it('finds and calls for the user that it is given', async () => {
  const events = await collectEvents(mesh.server);
  const { trace_id } = await ask([refund({ id: 12 }), 'Done.'], { on_behalf_of: { id: 'ada' } });

  await events.waitFor({ trace_id, type: 'call.completed', user: 'ada' });
  await events.waitFor({ trace_id, type: 'route.decided', user: 'ada' });
  await events.close();
});

describe('extra request fields', () => {
  const extraBody = { reasoning_effort: 'none', seed: 7, stream: false };

  it('go with each request of ask', async () => {
    const { sent } = await ask([refund({ id: 12 }), 'Done.'], { model: { extraBody } });
    expect(sent).toMatchObject([extraBody, extraBody]);
  });

  it('come from a flag', async () => {
    const model = await startModel('Hello.');
    const flags = ['--server', mesh.server, '--model-extra-body', JSON.stringify(extraBody)];

    expect((await runCli(['ask', REQUEST, ...flags], { env: model.env })).code).toBe(0);
    expect(model.sent()).toMatchObject([extraBody]);
  });

  it('come from the environment', async () => {
    vi.stubEnv('SKILLMESH_MODEL_EXTRA_BODY', JSON.stringify(extraBody));
    const { sent } = await ask(['Hello.']).finally(vi.unstubAllEnvs);
    expect(sent).toMatchObject([extraBody]);
  });

  it.each([[{ stream: true }], [{ messages: [] }], [{ tools: [] }], [{ model: 'x' }], [[]]])(
    'may not be %j',
    async (extraBody) => {
      const asked = await ask([], { model: { extraBody } });
      expect([codeOf(asked), asked.sent]).toEqual(['MODEL_NOT_CONFIGURED', []]);
    },
  );
});

describe('ask', () => {
  it('offers what fits, makes the call and gives the answer, all in one trace', async () => {
    const asked = await ask([refund({ id: 12 }), 'It is refunded.']);
    const [first, second] = asked.sent;

    expect(asked).toMatchObject({
      data: { text: 'It is refunded.' },
      calls: [{ skill: 'orders.refund', input: { id: 12 } }],
    });
    expect(first.tools.map((it) => it.function.name)).toEqual(['orders__refund']);
    expect(second.messages.at(-1).content).toBe('{"data":{"state":"refunded"}}');

    const { trace_id, decision_id } = asked;
    const events = await collectEvents(mesh.server);
    await events.waitFor({ type: 'route.decided', trace_id, decision_id });
    await events.waitFor({ type: 'call.completed', trace_id, decision_id });
    await events.close();
  });

  it.each([
    [refund({}), 'INPUT_MISSING_FIELD'],
    [refund('{"id": 1'), 'INPUT_INVALID_FORMAT'],
    [calling('get_weather'), 'SKILL_NOT_FOUND'],
  ])('hands back %j as %s, but only once', async (mistake, code) => {
    const mended = await ask([mistake, refund({ id: 12 }), 'Done.']);
    expect(mended).toMatchObject({ ok: true, codes: [code, 'ok'] });
    expect(JSON.parse(mended.sent[1].messages.at(-1).content).error.code).toBe(code);

    const repeated = await ask([mistake, mistake, refund({ id: 13 })]);
    expect(repeated).toMatchObject({ error: { code }, codes: [code, code] });
    expect(refunded).toEqual([12]);
  });

  it('stops at any other failure, and lists what was done', async () => {
    const calls = [1, 404, 2].map((id) => ['orders__refund', { id }]);

    expect(await ask([{ calls }])).toMatchObject({
      error: { code: 'TOO_LATE' },
      codes: ['ok', 'TOO_LATE'],
    });
    expect(refunded).toEqual([1]);
  });

  it('does not make the same call twice', async () => {
    const again = refund({ id: 12 });
    expect(await ask([again, again, again, 'Unasked.'])).toMatchObject({ data: { text: '' } });
    expect(refunded).toEqual([12]);
  });

  it('lets a model that has repeated itself once give its answer', async () => {
    const again = refund({ id: 12 });
    expect(await ask([again, again, 'Done.'])).toMatchObject({ data: { text: 'Done.' } });
  });

  it('says that an answer was cut short', async () => {
    const cut = (content) => {
      const choice = { message: { role: 'assistant', content }, finish_reason: 'length' };
      return { http: { body: { choices: [choice] } } };
    };

    expect((await ask([cut('It is ref')])).data).toEqual({ text: 'It is ref', truncated: true });
    expect((await ask([cut('<think>Let me')])).error.message).toContain('ran out of tokens');
  });

  it('tells the model that a repeated call was not run', async () => {
    const calls = [12, 12, 13].map((id) => ['orders__refund', { id }]);
    const { sent } = await ask([{ calls }, 'Done.']);

    expect(sent[1].messages.at(-2).content).toContain('CALL_REPEATED');
    expect(refunded).toEqual([12, 13]);
  });

  it('ends a model that never would', async () => {
    const asked = await ask(Array.from({ length: 20 }, (_, id) => refund({ id })));
    expect([codeOf(asked), refunded.length]).toEqual(['MODEL_FAILED', 10]);
  });

  it('asks no model when no skill fits, or none fits the budget', async () => {
    expect(await ask([], {}, 'xylophone')).toMatchObject({
      error: { code: 'SKILL_NOT_FOUND' },
      sent: [],
    });
    expect(await ask([], { maxTokens: 5 })).toMatchObject({
      error: { code: 'REQUEST_INVALID' },
      sent: [],
    });
  });

  it('works through a prompt alone', async () => {
    const call = (input) => JSON.stringify({ skill: 'orders__refund', input });
    const asked = await ask([call({}), call({ id: 12 }), '<think>Hm.</think>Done.'], {
      format: 'prompt',
    });

    expect(asked).toMatchObject({ data: { text: 'Done.' }, codes: ['INPUT_MISSING_FIELD', 'ok'] });
    expect(asked.sent[0].tools).toBeUndefined();
    expect(asked.sent[0].messages[0].content).toContain('Input: {id: integer}');
  });

  it('takes a call with no id and parsed arguments, and returns fields that it does not know', async () => {
    const call = { function: { name: 'orders__refund', arguments: { id: 12 } }, signature: 'abc' };
    const body = { choices: [{ message: { role: 'assistant', tool_calls: [call] } }] };
    const asked = await ask([{ http: { body } }, 'Done.']);

    expect(asked).toMatchObject({ ok: true, codes: ['ok'] });
    expect(asked.sent[1].messages[2].tool_calls[0].signature).toBe('abc');
  });

  it.each([
    [
      { http: { status: 429, headers: { 'retry-after': '3' } } },
      {},
      'MODEL_UNAVAILABLE',
      /"retry_after_ms":3000/,
    ],
    [{ http: { status: 307, headers: { location: '/v2' } } }, {}, 'MODEL_FAILED', /status 307/],
    [{ http: { body: '<html>' } }, {}, 'MODEL_FAILED', /not a chat completion/],
    [{ http: { body: new Uint8Array(9 * 2 ** 20) } }, {}, 'MODEL_FAILED', /larger than/],
    ['', {}, 'MODEL_FAILED', /neither/],
    [{ silent: true }, { timeoutMs: 50 }, 'MODEL_UNAVAILABLE', /in 50 ms/],
    ['Hi.', { signal: AbortSignal.abort() }, 'CANCELLED', /cancelled/],
    ['Hi.', { apiKey: 'sk-wrong' }, 'MODEL_FAILED', /wrong key: Bearer \*\*\*/],
    ['Hi.', { apiKey: 'sk-a\nb' }, 'MODEL_NOT_CONFIGURED', /odd character/],
    ['Hi.', { url: 'localhost:1/v1' }, 'MODEL_NOT_CONFIGURED', /http:/],
    ['Hi.', { name: '' }, 'MODEL_NOT_CONFIGURED', /SKILLMESH_MODEL_URL/],
  ])('names a fault of the endpoint (%#)', async (turn, model, code, said) => {
    const { error } = await ask([turn], { model });
    expect(error.code).toBe(code);
    expect(JSON.stringify(error)).toMatch(said);
  });
});

describe('the command line', () => {
  const run = (env, ...args) => runCli([...args, '--server', mesh.server], { env });

  it('prints the answer, and the calls on stderr', async () => {
    const model = await startModel(refund({ id: 12 }), 'It would be refunded.');
    const env = { ...model.env, SKILLMESH_MODEL_URL: `${model.options.url}/chat/completions/` };

    expect(await run(env, 'ask', ...REQUEST.split(' '), '--dry-run')).toMatchObject({
      code: 0,
      stdout: 'It would be refunded.\n',
      stderr: expect.stringMatching(/^orders.refund {"id":12} -> ok\ndecision: \w{26}\n$/),
    });
    expect(refunded).toEqual([]);
  });

  it('says how to set up a model', async () => {
    const { code, stderr } = await run({}, 'ask', REQUEST);
    expect([code, stderr]).toEqual([1, expect.stringContaining('Set SKILLMESH_MODEL_URL')]);
  });

  it('drafts guidance as YAML, without showing the model any config', async () => {
    const model = await startModel('Good at: refunds.\nNot for "exchanges".');
    const { stdout } = await run(model.env, 'describe', 'orders.refund', '--draft-guidance');

    expect(parse(stdout)).toEqual({ guidance: 'Good at: refunds. Not for "exchanges".' });
    expect(JSON.stringify(model.sent())).toContain('Refunds an order.');
    expect(JSON.stringify(model.sent())).not.toContain('bank.internal');
  });
});

describe('text_summarize', () => {
  async function summarize(env, input) {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const summarizer = await testSkill(inRepository('skills/text_summarize'));
    vi.unstubAllEnvs();

    return summarizer.invoke(input).finally(summarizer.close);
  }

  it("uses the runner's model", async () => {
    const model = await startModel('Late.');
    const answer = await summarize(model.env, {
      text: 'It is late.',
      max_words: 20,
      focus: 'dates',
    });

    expect(answer.data).toEqual({ summary: 'Late.', truncated: false });
    expect(model.sent()[0].messages).toEqual([
      { role: 'system', content: expect.stringMatching(/20 words.*dates/s) },
      { role: 'user', content: 'It is late.' },
    ]);
  });

  it('says so when there is none', async () => {
    const answer = await summarize({ SKILLMESH_MODEL_URL: '' }, { text: 'It is late.' });
    expect(answer.error).toMatchObject({ code: 'MODEL_NOT_CONFIGURED', retryable: false });
  });
});
