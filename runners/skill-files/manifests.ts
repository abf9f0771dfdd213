import { exportedSkills } from '../code/exported-skills.js';
import { manifestOf } from '../hosting/definitions.js';
import type { ExportedSkill } from '../processes/messages.js';

/** Runs the file in this process, and checks each skill that it exports. Rejects if it cannot be loaded. */
export async function readManifests(file: string): Promise<ExportedSkill[]> {
  const skills = [...(await exportedSkills(file))];
  return skills.map(([label, definition]) => ({ label, manifest: manifestOf(definition) }));
}
