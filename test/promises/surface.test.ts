import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { AGENT_VERBS, subjects } from '../../dist/bus/subjects.js';
import { ERROR_CATALOGUE } from '../../dist/contracts/errors.js';
import { inRepository } from '../support/repository.js';
import { commands } from './surface/commands.js';
import { type Names, pathsIn, toYaml } from './surface/names.js';
import { schemasIn } from './surface/schemas.js';
import { exportsOf } from './surface/typescript.js';

const LIST = inRepository('test/promises/surface.yaml');
const HEADING = ` What programs may rely on: see docs/development.md. "?" marks what may be left out.
 To add to it: npx vitest run test/promises/surface --update`;

const pythonNames = (): Names =>
  JSON.parse(
    execFileSync('python3', ['-B', inRepository('test/promises/surface/python.py')], {
      env: { ...process.env, PYTHONPATH: inRepository('python') },
      encoding: 'utf8',
    }),
  );

function surface(): Record<string, Names> {
  const entryPoints = JSON.parse(readFileSync(inRepository('package.json'), 'utf8')).exports;
  const modules = Object.keys(entryPoints).filter((it) => entryPoints[it].types);
  const exported = exportsOf(modules.map((it) => inRepository(entryPoints[it].types)));

  return {
    ...Object.fromEntries(modules.map((it, at) => [it.replace('.', 'skillmesh'), exported[at]])),
    python: pythonNames(),
    commands: commands(),
    subjects: [
      { agents: [...AGENT_VERBS.map((verb) => subjects.agent(verb, 'AGENT')), subjects.changed] },
      {
        runners: [
          ...[subjects.announce, subjects.heartbeat].map((it) => it('OWNER')),
          ...[subjects.run, subjects.result, subjects.nested].map((it) => it('OWNER', 'ID')),
        ],
      },
      {
        operators: [
          subjects.approval('APPROVER'),
          subjects.admin('OP'),
          subjects.events('TYPE', 'SKILL'),
        ],
      },
    ],
    errors: [{ codes: Object.keys(ERROR_CATALOGUE).sort() }],
    schemas: schemasIn(inRepository('dist/schemas')),
  };
}

test('the build offers all that is promised, and nothing that is not on the list', async () => {
  const offered = surface();
  const paths = new Set(pathsIn([offered]));
  const promised = pathsIn([parse(readFileSync(LIST, 'utf8'), { maxAliasCount: -1 })]);

  // This comes first, so that --update can add to the list and never take from it.
  const gone = promised.filter((it) => !paths.has(it));
  expect(gone, 'promised, and no longer offered').toEqual([]);

  await expect(toYaml(offered, HEADING)).toMatchFileSnapshot(LIST);
});
