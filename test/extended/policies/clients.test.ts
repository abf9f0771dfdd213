import { startRouter } from 'skillmesh';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runCli } from '../../support/cli.js';
import { skillFiles, tempFolder } from '../../support/folders.js';
import { errorIn, openClient } from '../../support/mcp-clients.js';
import { captureLog } from '../../support/mesh.js';
import { objectOf, policyMesh } from '../../support/policies.js';
import { startSecuredNats } from '../../support/secured.js';
import { skill } from '../../support/skills.js';

const HOOK = `def execute(inputs):
    if inputs["input"].get("name") == "eve":
        return {"verdict": "refuse", "message": "Not for eve."}
    return {"verdict": "allow"}
`;

describe('policies', () => {
  it('hold for an official MCP client, with a hook in Python', async () => {
    const customer = skill('customer', {
      read_only: true,
      input_schema: objectOf({ name: { type: 'string' } }),
      output_schema: objectOf({
        mail: { type: 'string', minLength: 6 },
        card: { type: 'integer' },
      }),
      execute: () => ({ mail: 'ada@example.com', card: 4111111111111111 }),
    });
    const mesh = await policyMesh(
      [customer],
      [{ name: 'screen', mask: ['email', 'card'], before: 'guard' }],
    );
    await mesh.runner({ dirs: [tempFolder(skillFiles('guard', HOOK, {}, 'execute.py'))] });

    const mcp = await mesh.keep(openClient('old', ['--server', mesh.server]));
    expect((await mcp.tools()).customer.outputSchema).toBeDefined();

    const result = await mcp.call('customer', { name: 'ada' });
    expect(result.structuredContent).toEqual({ mail: '***', card: '***' });
    expect(JSON.stringify(result)).not.toMatch(/example\.com|4111/);

    expect(errorIn(await mcp.call('customer', { name: 'eve' }))).toMatchObject({
      code: 'POLICY_DENIED',
      message: 'Not for eve.',
    });
  });

  it("must name a hook's owner on a mesh that checks credentials", async () => {
    const nats = await startSecuredNats([]);
    const router = await startRouter({ ...nats.as('router.main'), log: captureLog().log });
    onTestFinished(() => router.close().then(nats.close));

    function apply(policy: string) {
      const cwd = tempFolder({ 'mesh.yaml': `policies: [{name: scan, ${policy}}]` });
      const { server, nkey } = nats.as('operator.admin');
      return runCli(['apply', '--server', server, '--nkey', nkey], { cwd });
    }

    expect((await apply('after: scan')).stderr).toContain('policies[0] (scan): owner: missing');
    expect((await apply('after: scan, owner: security')).stdout).toContain('policies added: scan');
  });
});
