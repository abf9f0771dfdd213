import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { startMesh } from '../support/mesh.js';
import { calling, startModel } from '../support/model.js';
import { codeOf, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';

let got: Json[];
beforeEach(() => {
  got = [];
});

const properties = {
  id: { type: 'integer', maximum: 10n ** 30n },
  tags: { type: 'array' },
  note: { type: 'string' },
  weight: { type: 'number' },
};
const amount = { anyOf: [{ type: 'number' }, { type: 'string' }] };
const mesh = await startMesh({
  skills: [
    skill('parcel', { input_schema: { properties }, execute: (input) => got.push(input) && input }),
    skill('pay', { input_schema: { properties: { amount } }, execute: (it) => got.push(it) && it }),
    skill('echo'),
  ],
});
afterAll(mesh.close);

const offered = async (name: string, format: string, options = {}): Promise<Json> =>
  mesh.client.offer((await mesh.client.find(name)).data, { format, ...options });

/** What the AI SDK does with a model's call, from parsing it to making the reply. */
async function throughAiSdk(name: string, args: string, options = {}) {
  const tool = (await offered(name, 'ai-sdk', options)).tools[name];
  const answer = await tool.execute(JSON.parse(args), { toolCallId: 'call_0', messages: [] });

  // A chat stores the output as JSON, and makes the reply from that in later turns.
  return { answer, told: tool.toModelOutput({ output: JSON.parse(JSON.stringify(answer)) }) };
}

async function throughOpenAi(name: string, args: string): Promise<string> {
  const [{ function: tool }] = (await offered(name, 'openai-run')).tools;
  return tool.function(args, { messages: [], controller: new AbortController() });
}

async function throughAsk(name: string, args: string[], format = 'openai') {
  const write = (it: string) =>
    format === 'prompt' ? `{"skill": "${name}", "input": ${it}}` : calling(name, it);
  const model = await startModel(...args.map(write), 'Done.');
  const asked = await mesh.client.ask(name, { model: model.options, format });

  return { asked, messages: model.sent().at(-1).messages };
}

describe.each(['725653563933458433', '1000000000000000001', '9400111899223197428490'])(
  'the id %s',
  (id) => {
    const args = `{"id":${id}}`;

    it('passes an offer, whose answer any SDK can send on', async () => {
      const answer = await (await offered('parcel', 'openai')).invoke('parcel', args);

      expect(got).toEqual([{ id: BigInt(id) }]);
      expect(JSON.stringify(answer.data)).toBe(`{"id":"${id}"}`);
    });

    it("passes OpenAI's runner", async () => {
      expect(await throughOpenAi('parcel', args)).toBe(`{"data":${args}}`);
    });

    it.each(['openai', 'prompt'])('is not taken for its neighbour by ask: %s', async (format) => {
      const next = BigInt(id) + 1n;
      const { asked, messages } = await throughAsk('parcel', [args, `{"id":${next}}`], format);

      expect(got).toEqual([{ id: BigInt(id) }, { id: next }]);
      expect(asked.calls[0].answer.data).toEqual({ id: BigInt(id) });
      expect(JSON.stringify(messages[2])).toContain(id);
      expect(messages[3].content).toContain(`{"data":${args}}`);
    });

    it('is refused once an SDK has rounded it, and passes as a string', async () => {
      const rounded = await throughAiSdk('parcel', `{"tags": [${args}]}`);
      expect(rounded.told.value).toMatch(/INPUT_INVALID_FORMAT.*tags\[0\]\.id.*as a string/);

      const quoted = await throughAiSdk('parcel', `{"id": "${id}"}`);
      expect(got).toEqual([{ id: BigInt(id) }]);
      expect(quoted.told.value).toContain(`"data":{"id":"${id}"}`);
    });
  },
);

it('a long decimal keeps its digits, and a large quantity is no id', async () => {
  const args = '{"rate":0.12345678901234567890123}';

  expect(await throughOpenAi('echo', args)).toBe(`{"data":${args}}`);
  expect((await throughAiSdk('echo', '{"atoms": 6.02e23}')).answer.data).toEqual({
    atoms: 6.02e23,
  });
});

it('a decimal that an SDK may have rounded is refused, and passes as a string', async () => {
  const long = '1.234567890123456789';
  const rounded = await throughAiSdk('pay', `{"amount": ${long}}`);
  expect(rounded.told.value).toMatch(/INPUT_INVALID_FORMAT.*at amount .*as a string/);

  await throughAiSdk('pay', `{"amount": "${long}"}`);
  await throughAiSdk('pay', '{"amount": 52.5200065999}');
  expect(got).toEqual([{ amount: long }, { amount: 52.5200065999 }]);
});

it('a float passes with all its digits', async () => {
  await throughAiSdk('parcel', `{"weight": ${Math.PI}}`);
  expect(got).toEqual([{ weight: Math.PI }]);
});

it.each(['openai', 'prompt'])('a decimal of 15 digits passes ask: %s', async (format) => {
  await throughAsk('pay', ['{"amount": 52.5200065999123}'], format);
  expect(got).toEqual([{ amount: 52.5200065999123 }]);
});

it('the command prints all the digits', async () => {
  const model = await startModel(calling('parcel', '{"id": 725653563933458433}'), '');
  const ran = await runCli(['ask', 'parcel', '--server', mesh.server], { env: model.env });

  expect(ran.stderr).toContain('parcel {"id":725653563933458433} -> ok');
  expect(ran.stdout).toContain('"id": 725653563933458433');
});

describe.each([
  ['null for an optional field', '{"id": 1, "note": null}', { id: 1 }],
  ['a list as text', '{"tags": "[\\"a\\"]"}', { tags: ['a'] }],
  ['arguments that are encoded twice', JSON.stringify('{"id": 1}'), { id: 1 }],
])('a slip, such as %s,', (_what, args, input) => {
  it('is mended on every way, and the model is told', async () => {
    const offer = await offered('parcel', 'openai');
    const told = [
      offer.resultText(await offer.invoke('parcel', args)),
      await throughOpenAi('parcel', args),
      (await throughAiSdk('parcel', args)).told.value,
      (await throughAsk('parcel', [args])).messages.at(-1).content,
      (await throughAsk('parcel', [args], 'prompt')).messages.at(-1).content,
    ];

    expect(got).toEqual(told.map(() => input));
    for (const text of told) expect(text).toContain('INPUT_COERCED');
  });
});

it('arguments that an offer refuses do not run as they go on record', async () => {
  const offer = await offered('parcel', 'openai');
  const answer = await offer.invoke('parcel', '{"id": 1, "tags": [{"__proto__": 1}]}');

  expect([codeOf(answer), got]).toEqual(['INPUT_INVALID_FORMAT', []]);
  expect(answer.call_id).toBeDefined();
});

describe('an image', () => {
  const data = 'QUJD'.repeat(10_000);
  const image = { type: 'image', data, mimeType: 'image/png' };
  const shown = { type: 'image-data', data, mediaType: 'image/png' };
  const words = (text: string) => ({ type: 'text', text });
  const mixed = JSON.stringify({
    text: 'Before\nAfter',
    mcp_content: [words('Before'), image, words('After'), image],
  });
  const partsFor = async (output: object) =>
    (await throughAiSdk('echo', JSON.stringify(output))).told.value;

  it('reaches the AI SDK whole, in order with its text', async () => {
    expect((await throughAiSdk('echo', mixed)).told).toEqual({
      type: 'content',
      value: [words('Before'), shown, words('After'), shown],
    });
  });

  it('follows the other fields, wherever it stands among them', async () => {
    const resource = { uri: 'file:///a.png', mimeType: 'image/png', blob: data };

    expect(await partsFor({ width: 5, mcp_content: [image] })).toEqual([
      words('{"data":{"width":5}}'),
      shown,
    ]);
    expect(await partsFor({ first: image, mcp_content: [image] })).toEqual([
      words(expect.stringContaining('shown below')),
      shown,
    ]);
    expect(await partsFor({ step: { content: [{ type: 'resource', resource }] } })).toEqual([
      words(expect.stringContaining('"blob":"(30000 bytes, shown below)"')),
      shown,
    ]);
  });

  it.each([
    { uri: 'a.ts', blob: 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391' },
    { ...image, data: 'https://example.test/a.png' },
    { ...image, data: 'pending' },
    { type: 'resource', resource: { uri: 'a:b', mimeType: 'image/png', blob: 'see a.png' } },
  ])('is not seen in %j', async (file) => {
    expect(await partsFor({ file })).toBe(JSON.stringify({ data: { file } }));
  });

  it('may have line breaks in its base64', async () => {
    const wrapped = { ...image, data: data.replace(/.{76}/g, '$&\n') };
    expect(await partsFor({ mcp_content: [wrapped] })).toEqual([shown]);
  });

  it('is not cut with a long text, and no part is one that providers refuse', async () => {
    const svg = { ...image, mimeType: 'image/svg+xml' };
    const mcp_content = [words(' '), svg, words('a'.repeat(20_000)), words('b'), image];

    expect(await partsFor({ mcp_content })).toEqual([
      words(expect.stringContaining('not shown')),
      words(expect.stringMatching(/^a{15000,16000}…$/)),
      shown,
    ]);
  });

  it('is named, and its base64 left out, where a model gets only text', async () => {
    const told = [
      await throughOpenAi('echo', mixed),
      (await throughAiSdk('echo', mixed, { images: false })).told.value,
      (await throughAsk('echo', [mixed])).messages.at(-1).content,
      (await throughAsk('echo', [mixed], 'prompt')).messages.at(-1).content,
    ];

    for (const text of told) {
      expect(text.match(/Before|After|QUJD|30000 bytes/g).join()).toBe(
        'Before,30000 bytes,After,30000 bytes',
      );
    }
  });
});
