// The suite starts this with the URL of a scenario's server. It does what an operator would: hosts
// that server, signs in when the log asks for it, and calls each skill through the mesh in NATS_URL.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { connect, startRunner } from 'skillmesh';
import { CLI } from './mesh.mjs';

const MOST_SIGN_INS = 3;
const INPUTS = { add_numbers: { a: 2, b: 3 }, valid_tool: { region: 'eu' } };

const {
  MCP_CONFORMANCE_SCENARIO: scenario,
  MCP_CONFORMANCE_CONTEXT,
  NATS_URL: server,
} = process.env;
const context = JSON.parse(MCP_CONFORMANCE_CONTEXT ?? '{}');
const folder = resolve(mkdtempSync('client-'));
const name = `scenario${process.pid}`;
const mcp = join(folder, 'mcp.json');

process.env.SKILLMESH_LOGINS = folder;
writeFileSync(mcp, JSON.stringify({ mcpServers: { [name]: { url: process.argv.at(-1) } } }));

async function callSkills(mesh) {
  const { data } = await mesh.list({ tags: [name] });

  for (const skill of data.skills) {
    const tool = skill.name.slice(`${name}.`.length);
    const given = context.toolCalls?.find((call) => call.name === tool)?.arguments;
    const input =
      tool === 'json_schema_echo'
        ? { schema: (await mesh.describe(`${name}.json_schema_2020_12_tool`)).data.input_schema }
        : (given ?? INPUTS[tool] ?? {});

    console.log(tool, JSON.stringify(await mesh.invoke(skill.name, input)));
  }
}

/** Gives the log line that asks for a sign-in, if there was one. */
async function hostAndCall(mesh) {
  const lines = [];
  const tried = Promise.withResolvers();

  function write(line) {
    process.stdout.write(line);
    lines.push(JSON.parse(line));
    if (/"mcp_server_(up|down)"/.test(line)) tried.resolve();
  }

  const runner = await startRunner({ server, mcp, log: pino({}, { write }) });
  await tried.promise;
  await callSkills(mesh);
  await runner.close();
  return lines.findLast(({ msg }) => msg === 'mcp_login_needed');
}

async function signIn({ scope }) {
  const published = 'https://conformance-test.local/client-metadata.json';
  const client = scenario === 'auth/basic-cimd' ? published : context.client_id;
  const flags = [...(scope ? ['--scope', scope] : []), ...(client ? ['--client-id', client] : [])];

  const env = { ...process.env, SKILLMESH_LOGIN_CLIENT_SECRET: context.client_secret };
  const login = spawn(process.execPath, [CLI, 'login', name, '--mcp', mcp, ...flags], { env });
  const ended = once(login, 'close');

  for await (const line of createInterface(login.stderr)) {
    console.error(line);
    // The suite's providers ask nothing, and send the browser straight back.
    if (line.startsWith('http://') && !(await fetch(line)).ok) login.kill();
  }
  const [code] = await ended;
  return code === 0;
}

const mesh = await connect({ server });

for (let signIns = 0; ; signIns++) {
  const needed = await hostAndCall(mesh);
  if (!needed) break;
  if (signIns === MOST_SIGN_INS || !(await signIn(needed))) process.exit(1);
}
await mesh.close();
