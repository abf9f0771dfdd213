import { join } from 'node:path';
import { parse } from 'yaml';
import { readCases } from '../../../dist/authoring/eval/cases.js';
import { readMeshFile } from '../../../dist/cli/flags/mesh-file.js';
import { readManifest } from '../../../dist/runners/folders/read-manifest.js';
import { readEntry } from '../../../dist/runners/mcp/file/entry.js';
import { readServerFile } from '../../../dist/runners/mcp/file/server-file.js';
import { tempFolder } from '../../support/folders.js';
import { complaintAbout } from './command-lines.js';

const saved = (name: string, text: string) => join(tempFolder({ [name]: text }), name);

function accept(outcome): void {
  if (!outcome.ok) throw new Error(outcome.error.message);
}

async function readServers(code: string): Promise<void> {
  for (const server of await readServerFile(saved('mcp.json', code))) {
    const { ignored, address } = await readEntry(server);
    if (ignored.length > 0) throw new Error(`The runner would ignore ${ignored}.`);

    const line = address.args?.join(' ').replace(/\S*dist\/cli\/main\.js/, 'skillmesh');
    const complaint = complaintAbout(line ?? '');
    if (complaint) throw new Error(complaint);
  }
}

/** Gives a block to the product's reader for its kind. What is of no other kind is part of a manifest. */
export async function readAsProduct(code: string): Promise<void> {
  const written = parse(code);

  if (Array.isArray(written)) return void (await readCases(saved('cases.yaml', code)));
  if (written.mcpServers) return readServers(code);

  const { agents, routing, storage, events, context } = written;
  const isMeshFile = code.startsWith('# mesh.yaml') || agents || routing || storage || events;
  if (isMeshFile || context?.session_idle)
    return accept(await readMeshFile(saved('mesh.yaml', code)));

  const start = written.name ? '' : 'name: some_skill\ndescription: Does something.\n';
  accept(await readManifest(saved('skill.yaml', start + code)));
}
