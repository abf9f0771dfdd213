// Does with a scenario's server what an operator would: hosts it, signs in when the log asks for
// that, and calls each of its skills through the mesh.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pino } from 'pino';
import { connect, startRunner } from 'skillmesh';
import { logIn } from '../../dist/runners/mcp/login/login.js';

const MOST_SIGN_INS = 3;
const PUBLISHED_CLIENT = 'https://conformance-test.local/client-metadata.json';
const INPUTS = { add_numbers: { a: 2, b: 3 }, valid_tool: { region: 'eu' } };

async function callSkills({ mesh, name, context, output }) {
  const { data } = await mesh.list({ tags: [name] });

  for (const skill of data.skills) {
    const tool = skill.name.slice(`${name}.`.length);
    const given = context.toolCalls?.find((call) => call.name === tool)?.arguments;
    const input =
      tool === 'json_schema_echo'
        ? { schema: (await mesh.describe(`${name}.json_schema_2020_12_tool`)).data.input_schema }
        : (given ?? INPUTS[tool] ?? {});

    output.push(`${tool}: ${JSON.stringify(await mesh.invoke(skill.name, input))}`);
  }
}

/** Gives the log line that asks for a sign-in, if there was one. */
async function hostAndCall(run) {
  const lines = [];

  function write(line) {
    run.output.push(line.trim());
    lines.push(JSON.parse(line));
  }

  const runner = await startRunner({ server: run.server, mcp: run.mcp, log: pino({}, { write }) });
  const hasTried = lines.some(({ msg }) => msg === 'mcp_server_up' || msg === 'mcp_server_down');

  // On a busy machine, a runner stops waiting for a server before it has announced its tools.
  if (!hasTried) return runner.close().then(() => hostAndCall(run));

  await callSkills(run).finally(() => runner.close());
  return lines.findLast(({ msg }) => msg === 'mcp_login_needed');
}

async function operate(run) {
  const { scenario, context, mcp, name } = run;
  const client_id = scenario === 'auth/basic-cimd' ? PUBLISHED_CLIENT : context.client_id;
  const client = client_id && { client_id, client_secret: context.client_secret };

  for (let signIns = 0; signIns < MOST_SIGN_INS; signIns++) {
    const needed = await hostAndCall(run);
    if (!needed) return;

    // The suite's providers ask nothing, and send the browser straight back.
    await logIn(mcp, name, { client, scope: needed.scope, port: 0, onUrl: fetch });
  }
  throw new Error('The server still asks for a sign-in.');
}

/** The suite starts all scenarios at once, so they share this process. Its `command` hands one over. */
export async function startHostingClient(server, folder) {
  const mesh = await connect({ server });
  let scenarios = 0;

  const listener = createServer(async (request, response) => {
    const { url, ...given } = await json(request);
    const name = `scenario${++scenarios}`;
    const mcp = join(folder, `${name}.json`);
    const output = [];

    writeFileSync(mcp, JSON.stringify({ mcpServers: { [name]: { url } } }));
    await operate({ ...given, server, mesh, name, mcp, output }).catch((error) => {
      response.statusCode = 500;
      output.push(error.message);
    });
    response.end(output.join('\n'));
  });

  process.env.SKILLMESH_LOGINS = folder;
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  return {
    command: `node ${join(import.meta.dirname, 'hand-over.mjs')} ${listener.address().port}`,
    close: () => listener.close() && mesh.close(),
  };
}
