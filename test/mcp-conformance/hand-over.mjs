// hand-over.mjs PORT URL: gives a scenario to hosting-client.mjs, and ends as it does.
const [port, url] = process.argv.slice(2);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

const body = JSON.stringify({ url, scenario, context });
const response = await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body });

console.log(await response.text());
process.exitCode = response.ok ? 0 : 1;
