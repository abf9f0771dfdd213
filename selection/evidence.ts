import type { ManifestSource } from '../contracts/manifest/manifest.js';
import { eachSchema, listIn, propertiesOf } from '../contracts/schema/walk.js';
import { firstCharacters } from '../util/text.js';
import type { Terms } from './keyword-index.js';
import { drawnTowards } from './meaning.js';
import { blend, type Embed, type Vector } from './vectors.js';
import { spaced, termsOf } from './words.js';

/** Small models read little further than this. */
const LONGEST_TEXT = 1000;
const MOST_EXAMPLES = 64;
const MOST_OBJECTIONS = 16;

/** The weight of a skill's name in its vector. The description has weight 1. */
const NAME_WEIGHT = 0.5;

/** A request that a skill is for, or is not for. */
export interface Example {
  text: string;
  vector?: Vector;
}

/** A request that a skill is not for, with the terms that set it apart from the skill's own. */
export interface Objection extends Example {
  terms: string[];
}

/** What a manifest says for and against its skill. */
export interface Evidence {
  readonly manifest: ManifestSource;
  readonly slot: number;
  readonly terms: Terms;
  /** Those of an Agent Skill's instructions. Other skills have none. */
  readonly bodyTerms: Terms;
  readonly examples: Example[];
  readonly objections: Objection[];
  /** Missing until the skill has been embedded. */
  meaning?: Vector;
}

export const vectorsOf = (examples: Example[]) => examples.flatMap((it) => it.vector ?? []);

function parametersOf({ input_schema = {} }: ManifestSource) {
  const names: string[] = [];
  const texts: unknown[] = [];

  eachSchema(input_schema, (schema) => {
    names.push(...Object.keys(propertiesOf(schema)));
    texts.push(schema.description, ...listIn(schema.enum).slice(0, 50));
  });
  return { names, texts: texts.filter((it) => typeof it === 'string') };
}

export function weighted(fields: [weight: number, texts: string[]][]): Terms {
  const terms = new Map<string, number>();

  for (const [weight, texts] of fields) {
    for (const term of texts.flatMap(termsOf)) terms.set(term, (terms.get(term) ?? 0) + weight);
  }
  return terms;
}

/**
 * Keeps only the terms that the skill does not use itself. So `not_for: Refunding an order` does
 * not count against `get_order` for a request that only says "order".
 */
export function objectionTo(own: Terms, example: Example): Objection {
  const all = [...new Set(termsOf(example.text))];
  const foreign = all.filter((term) => !own.has(term));
  return { ...example, terms: foreign.length > 0 ? foreign : all };
}

/** A long text repeats even its side issues, so repeats count for less than in a description. */
const bodyTermsOf = ({ agent_skill }: ManifestSource): Terms =>
  weighted(
    Object.entries(agent_skill?.words ?? {}).map(([word, count]) => [Math.sqrt(count), [word]]),
  );

export function evidenceOf(manifest: ManifestSource, slot: number): Evidence {
  const { name, title = '', description, tags = [] } = manifest;
  const { use_when = [], utterances = [], not_for = [] } = manifest;
  const parameters = parametersOf(manifest);

  const terms = weighted([
    [2, [name]],
    [1, [title, description, ...tags, ...use_when, ...utterances]],
    [0.5, [...parameters.names, ...parameters.texts]],
  ]);
  const examples = [...use_when, ...utterances].slice(0, MOST_EXAMPLES).map((text) => ({ text }));
  const objections = not_for.slice(0, MOST_OBJECTIONS).map((text) => objectionTo(terms, { text }));

  return { manifest, slot, terms, bodyTerms: bodyTermsOf(manifest), examples, objections };
}

/** Gives the evidence its vectors. The name is embedded apart, or a long description drowns it. */
export async function embedEvidence(skills: Evidence[], embed: Embed): Promise<void> {
  const sheets = skills.map((skill) => {
    const { name, description } = skill.manifest;
    const parameters = parametersOf(skill.manifest).names.map(spaced).join(', ');
    const own: [Example, Example] = [
      { text: `${description} ${parameters}`.trim() },
      { text: spaced(name) },
    ];
    return { skill, own };
  });

  const all = sheets.flatMap(({ skill, own }) => [...own, ...skill.examples, ...skill.objections]);
  const vectors = await embed(all.map((it) => firstCharacters(it.text, LONGEST_TEXT)));
  for (const [at, example] of all.entries()) example.vector = vectors[at];

  for (const { skill, own } of sheets) {
    const described = blend([
      [1, own[0].vector as Vector],
      [NAME_WEIGHT, own[1].vector as Vector],
    ]);
    skill.meaning = drawnTowards(described, vectorsOf(skill.examples));
  }
}
