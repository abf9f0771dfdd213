import { createHash } from 'node:crypto';
import { basename, join, resolve } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  AGENT_SKILL_TAG,
  LONGEST_DESCRIPTION,
  SKILL_MD,
} from '../../contracts/manifest/agent-skill.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { firstCharacters } from '../../util/text.js';
import { causeOf } from '../folders/text-file.js';
import { conforming, type Identity } from './conforming.js';
import { CONTRACT, PIECE_BYTES } from './contract.js';
import { type FolderContent, readContent } from './files.js';
import { meshName } from './names.js';
import { settingsIn, type Versioning, versioningOf, writtenVersion } from './settings.js';
import { parseSkillMd, type SkillMd } from './skill-md.js';
import { frequentWords } from './words.js';

const UNVERSIONED: Versioning = { version: '0.1.0', isOpen: true };

/** An Agent Skill's folder, as it was when it was read. */
export interface Bundle extends FolderContent {
  dir: string;
  skillMd: SkillMd;
  manifest: Manifest;
  /** Whether the last number of its version is the mesh's to choose. */
  hasOpenVersion: boolean;
}

const textOf = (value: unknown) =>
  [value]
    .flat()
    .filter((it) => typeof it === 'string')
    .join(' ')
    .trim();

/** Without a name a skill has its folder's, and without a description its first paragraph. */
function identityOf(dir: string, { typed, body }: SkillMd): Identity {
  const name = textOf(typed.name) || basename(resolve(dir));
  const opening = /^[^\s#].*(\n\S.*)*/m.exec(body)?.[0] ?? name;

  return {
    name,
    description: textOf(typed.description) || firstCharacters(opening, LONGEST_DESCRIPTION),
  };
}

const listed = ([path, bytes]: [string, Buffer]) => ({
  path,
  size: bytes.length,
  digest: `sha256:${createHash('sha256').update(bytes).digest('hex')}`,
});

async function bundleOf(dir: string, content: FolderContent): Promise<Bundle> {
  const written = content.files.get(SKILL_MD);
  if (!written)
    throw new Error('it is not a file within the folder; link the whole folder instead');
  if (written.length > PIECE_BYTES) {
    throw new Error(`it is larger than ${PIECE_BYTES / 1024} KiB; move some of it to other files`);
  }

  const skillMd = parseSkillMd(written);
  const identity = identityOf(dir, skillMd);
  const { tags = [], ...settings } = settingsIn(skillMd.typed);
  const { version, isOpen } = versioningOf(writtenVersion(skillMd.typed)) ?? UNVERSIONED;

  const { text, frontmatter } = await conforming(skillMd, identity);
  const files = new Map(content.files).set(SKILL_MD, Buffer.from(text));

  const manifest = checkManifest({
    name: meshName(identity.name),
    version,
    description: identity.description,
    tags: [...new Set([AGENT_SKILL_TAG, ...tags])],
    ...settings,
    ...CONTRACT,
    agent_skill: { frontmatter, files: [...files].map(listed), words: frequentWords(skillMd.body) },
  });
  if (!manifest.ok) {
    throw new Error(
      manifest.error.message.replace(/\b(owner|allow|tags)(?=[:[])/g, 'metadata.skillmesh-$1'),
    );
  }

  return { ...content, dir, files, skillMd, manifest: manifest.data, hasOpenVersion: isOpen };
}

/** Runs nothing of the folder. A failure begins with the folder or the file that is at fault. */
export async function readBundle(dir: string): Promise<Outcome<Bundle>> {
  let place = dir;

  try {
    const content = await readContent(dir);
    place = join(dir, SKILL_MD);
    return { ok: true, data: await bundleOf(dir, content) };
  } catch (error) {
    return failure('MANIFEST_INVALID', `${place}: ${causeOf(error)}`);
  }
}
