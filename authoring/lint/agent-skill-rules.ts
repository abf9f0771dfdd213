import { basename, resolve } from 'node:path';
import {
  LONGEST_COMPATIBILITY,
  LONGEST_DESCRIPTION,
  LONGEST_NAME,
} from '../../contracts/manifest/agent-skill.js';
import type { Bundle } from '../../runners/agent-skills/bundle.js';
import { conformingName, followsNameRule } from '../../runners/agent-skills/names.js';
import { metadataOf, versioningOf, writtenVersion } from '../../runners/agent-skills/settings.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { easilyConfused } from './confusion-rules.js';
import { type Complaint, type LintContext, warning } from './rule.js';
import { thinDescription } from './text-rules.js';
import { versionConflict, weakerSafeguard } from './version-rules.js';

const FIELDS = ['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools'];
const MOST_LINES = 500;

const lengthOf = (text: string) => [...text].length;

function* frontmatter({ skillMd: { text, fields, unquoted } }: Bundle) {
  if (!fields || !text.startsWith('---')) {
    yield warning(
      'It does not begin with frontmatter.',
      'Start the file with a line of ---, then name and description, then --- again.',
    );
  }
  for (const field of unquoted) {
    yield warning(
      `The value of ${field} is not YAML, or YAML would read only a part of it.`,
      'Put it in quotes. It is taken as plain text here, but a stricter client would not do that.',
    );
  }
}

function* name({ dir, skillMd: { fields, typed }, manifest }: Bundle) {
  const folder = basename(resolve(dir)).normalize();
  const written = typed.name;

  if (typeof written !== 'string' || !fields?.name) {
    yield warning(
      `It has no name, so it is called ${manifest.name}.`,
      `Add "name: ${conformingName(folder)}".`,
    );
    return;
  }
  if (!followsNameRule(written)) {
    yield warning(
      `The name ${clip(written, 100)} is not up to ${LONGEST_NAME} lower-case letters, digits and single hyphens.`,
      `Call it ${conformingName(written)}, as MCP's skills extension does.`,
    );
  }
  if (written.normalize() !== folder) {
    yield warning(
      `The name ${clip(written, 100)} is not that of its folder, ${folder}.`,
      `Rename one of them. The mesh knows it as ${manifest.name}.`,
    );
  }
}

function* description({ skillMd: { fields: { description } = {} } }: Bundle) {
  if (typeof description !== 'string' || !description.trim()) {
    yield warning(
      description ? 'The description is not text.' : 'It has no description.',
      'Say what the skill does and when to use it. A model chooses by this text.',
    );
  } else if (lengthOf(description) > LONGEST_DESCRIPTION) {
    yield warning(
      `The description has ${lengthOf(description)} characters.`,
      `Keep it to ${LONGEST_DESCRIPTION}. MCP's skills extension shows no more.`,
    );
  }
}

function* optionalFields(fields: JsonObject) {
  const { compatibility = 'any', metadata = {} } = fields;

  for (const field of ['license', 'compatibility', 'allowed-tools']) {
    if (field in fields && typeof fields[field] !== 'string') {
      yield warning(`The value of ${field} is not text.`, 'Write it as one text, not as a list.');
    }
  }
  if (compatibility === '' || lengthOf(`${compatibility}`) > LONGEST_COMPATIBILITY) {
    yield warning(
      `The value of compatibility has ${lengthOf(`${compatibility}`)} characters.`,
      `Give it 1 to ${LONGEST_COMPATIBILITY}, or leave it out.`,
    );
  }
  if (!isObject(metadata)) {
    yield warning(
      'The value of metadata is not a map.',
      'Put a "key: value" on each indented line.',
    );
  }
  for (const [key, value] of Object.entries(metadataOf(fields))) {
    if (typeof value !== 'string') {
      yield warning(
        `The value of metadata.${key} is not text.`,
        'Write it as one text, in quotes.',
      );
    }
  }
}

function* otherFields(fields: JsonObject) {
  const others = Object.keys(fields).filter((it) => !FIELDS.includes(it));
  if (others.length === 0) return;

  yield warning(
    `The specification has no field ${others.join(', ')}.`,
    'Move it under metadata, unless a client of yours reads it where it is.',
  );
}

/** Only warnings, since the skill is served all the same. */
function* specification(bundle: Bundle) {
  const { fields = {} } = bundle.skillMd;

  yield* frontmatter(bundle);
  yield* name(bundle);
  yield* description(bundle);
  yield* optionalFields(fields);
  yield* otherFields(fields);
}

function* longInstructions({ skillMd: { text } }: Bundle) {
  const { length } = text.trimEnd().split('\n');
  if (length <= MOST_LINES) return;

  yield warning(
    `It has ${length} lines, and a model reads them all at once.`,
    `The specification advises at most ${MOST_LINES}. Move details to other files, and refer to those.`,
  );
}

function* ignoredSettings({ skillMd: { typed } }: Bundle) {
  const version = writtenVersion(typed);
  if (version !== undefined && !versioningOf(version)) {
    yield warning(
      `The version ${clip(toJson(version), 100)} is not one that the mesh can use, so it chooses its own.`,
      'Write one such as "1.2" or "1.2.0".',
    );
  }

  for (const key of ['owner', 'allow']) {
    const isWritten = key in typed || key in metadataOf(typed);
    if (!isWritten || `skillmesh-${key}` in metadataOf(typed)) continue;

    yield warning(
      `Its ${key} does not decide who may use it.`,
      `If it is meant to, call it skillmesh-${key}, under metadata.`,
    );
  }
}

function* strayLinks({ strayLinks }: Bundle) {
  for (const path of strayLinks) {
    yield warning(
      `The link ${path} is not served, since it leads to no file that is.`,
      'Copy what it stands for into the folder.',
    );
  }
}

type BundleRule = (bundle: Bundle, context: LintContext) => Iterable<Complaint>;

/** The rules for an Agent Skill, in place of those for a manifest. Each has a row in docs/testing.md. */
export const AGENT_SKILL_RULES: Record<string, BundleRule> = {
  specification,
  length: longInstructions,
  settings: ignoredSettings,
  link: strayLinks,
  description: ({ manifest }) => thinDescription(manifest),
  confusable: ({ manifest }, context) => easilyConfused(manifest, context),
  // A version that the mesh completes is not known before it is registered, and cannot conflict.
  'version-conflict': (it, context) =>
    it.hasOpenVersion ? [] : versionConflict(it.manifest, context),
  safeguard: (it, context) => (it.hasOpenVersion ? [] : weakerSafeguard(it.manifest, context)),
};
