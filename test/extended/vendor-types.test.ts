import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';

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

test("tools and calls fit the types of the vendors' current SDKs", {
  timeout: 300_000,
}, async () => {
  const cwd = tempFolder({ 'package.json': '{"private": true}', 'usage.mts': USAGE });
  const sdks = ['openai', '@anthropic-ai/sdk', '@google/genai'];
  await promisify(execFile)('npm', ['install', '--no-audit', '--ignore-scripts', ...sdks], { cwd });
  symlinkSync(root, join(cwd, 'node_modules/skillmesh'));

  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'usage.mts'];
  const program = [process.execPath, join(root, 'node_modules/typescript/bin/tsc')];
  expect(await runCli(flags, { cwd, program })).toMatchObject({ code: 0, stdout: '' });
});
