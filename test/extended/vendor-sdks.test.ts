import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { calling, startModel } from '../support/model.js';

const root = join(import.meta.dirname, '../..');

const USAGE = `import type Anthropic from '@anthropic-ai/sdk';
import type { FunctionCall, GenerateContentConfig } from '@google/genai';
import type OpenAI from 'openai';
import type { Client, Shortlist } from 'skillmesh';

declare const mesh: Client;
declare const found: Shortlist;

const openai = mesh.offer(found, { format: 'openai' });
openai.tools satisfies OpenAI.ChatCompletionTool[];
(call: OpenAI.ChatCompletionMessageFunctionToolCall) => openai.invoke(call.function.name, call.function.arguments);

const plain = mesh.offer(found, { format: 'plain' });
plain.tools.map((tool): OpenAI.Responses.Tool => ({ type: 'function', strict: false, ...tool }));

const anthropic = mesh.offer(found, { format: 'anthropic' });
anthropic.tools satisfies Anthropic.Tool[];
(call: Anthropic.ToolUseBlock) => anthropic.invoke(call.name, call.input);

const gemini = mesh.offer(found, { format: 'gemini' });
({ tools: [{ functionDeclarations: gemini.tools }] }) satisfies GenerateContentConfig;
(call: FunctionCall) => gemini.invoke(call.name ?? '', call.args);

// All of Gemini's fields are optional, so a misspelt one would pass the check above.
declare const field: keyof (typeof gemini.tools)[0];
field satisfies keyof import('@google/genai').FunctionDeclaration;

// @ts-expect-error: the shapes differ
openai.tools satisfies Anthropic.Tool[];
`;

const cwd = tempFolder({ 'package.json': '{"private": true}', 'usage.mts': USAGE });

beforeAll(async () => {
  const sdks = ['openai', '@anthropic-ai/sdk', '@google/genai'];
  await promisify(execFile)('npm', ['install', '--no-audit', '--ignore-scripts', ...sdks], { cwd });
  symlinkSync(root, join(cwd, 'node_modules/skillmesh'));
}, 300_000);

test("tools and calls fit the types of the vendors' current SDKs", async () => {
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'usage.mts'];
  const program = [process.execPath, join(root, 'node_modules/typescript/bin/tsc')];
  expect(await runCli(flags, { cwd, program })).toMatchObject({ code: 0, stdout: '' });
});

test("OpenAI's SDK reads the scripted model, streamed or not", async () => {
  const { options } = await startModel(
    calling('get_order', { id: 1 }),
    calling('get_order', { id: 2 }),
  );
  const { OpenAI } = createRequire(join(cwd, 'package.json'))('openai');
  const { completions } = new OpenAI({ baseURL: options.url, apiKey: options.apiKey }).chat;
  const request = { model: options.name, messages: [{ role: 'user', content: 'Hello' }] };

  const replies = [
    await completions.create(request),
    await completions.stream(request).finalChatCompletion(),
  ];
  expect(replies.map((it) => it.choices[0].message.tool_calls[0].function)).toMatchObject([
    { name: 'get_order', arguments: '{"id":1}' },
    { name: 'get_order', arguments: '{"id":2}' },
  ]);
});
