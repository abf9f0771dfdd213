import { randomBytes } from 'node:crypto';

export const DESCRIPTION = 'Writes release notes from the changes that were merged.';

/** A `SKILL.md`. `more` is further lines of its frontmatter. */
export const skillMd = (name: string, body = 'Be brief.', more = '') =>
  `---\nname: ${name}\ndescription: ${DESCRIPTION}\n${more && `${more}\n`}---\n\n${body}\n`;

export const metadata = (fields: Record<string, string>) =>
  ['metadata:', ...Object.entries(fields).map(([key, value]) => `  ${key}: ${value}`)].join('\n');

/** Files that take several answers each. One has no line breaks, and characters of three bytes. */
export const LARGE_FILES = {
  'references/rows.csv': Buffer.from('\ufeff"é","\\"\r\n'.repeat(70_000)),
  'references/line.txt': Buffer.from(`a${'字'.repeat(300_000)}`),
  'assets/font.bin': randomBytes(900_000),
};

/** Files that clients load although they break the specification, with the name that each gets. */
export const LENIENT: Record<string, [text: string, name: string, description?: string]> = {
  colon: [
    '---\nname: colon\ndescription: Use when: notes are\n  asked for\n---\nBe brief.',
    'colon',
    'Use when: notes are asked for',
  ],
  below: [
    '---\nname: below\ndescription:\n  Use when: notes are\n  asked for\n---\nBe brief.',
    'below',
    'Use when: notes are asked for',
  ],
  brackets: [
    '---\nname: brackets\ndescription: [Draft: writes notes]\n---\nBe brief.',
    'brackets',
    '[Draft: writes notes]',
  ],
  hash: [
    '---\nname: hash\ndescription: Closes issue #12 with notes\n---\nBe brief.',
    'hash',
    'Closes issue #12 with notes',
  ],
  apostrophe: [
    "---\nname: apostrophe\ndescription: 'The team's notes'\n---\nBe brief.",
    'apostrophe',
    "The team's notes",
  ],
  hint: [skillMd('hint', undefined, 'argument-hint: [from] [to]\nuser-invocable: false'), 'hint'],
  nested: [skillMd('nested', undefined, 'metadata:\n  stars: 5\n  needs: [git]'), 'nested'],
  padded: [`\n${skillMd('padded').replace('---', '--- ')}`, 'padded'],
  folder: [skillMd('other-name'), 'other-name'],
  underscore: [skillMd('Under_Score'), 'Under_Score'],
  spaces: [skillMd('Café Notes'), 'cafe-notes'],
  '3d-print': [skillMd('3d-print'), 'skill-3d-print'],
  chinese: [skillMd('发布说明'), 'skill-19bc9609'],
  unnamed: [`---\ndescription: ${DESCRIPTION}\n---\nBe brief.`, 'unnamed'],
  bare: ['Be brief.\n', 'bare', 'Be brief.'],
  long: [
    `---\nname: long\ndescription: ${'😀'.repeat(1500)}\n---\nBe brief.`,
    'long',
    '😀'.repeat(1500),
  ],
};
