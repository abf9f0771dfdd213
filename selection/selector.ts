import type { ManifestSource } from '../contracts/manifest/manifest.js';
import type { Routing } from '../contracts/manifest/routing.js';
import { type Candidate, DEFAULT_TOP_K, type FindMode } from '../contracts/messages/find.js';
import { type Calibration, calibrate, floorFor } from './calibration.js';
import { type Evidence, embedEvidence, evidenceOf } from './evidence.js';
import { Experience, type Verdict } from './experience.js';
import { intentsOf } from './intents.js';
import { KeywordIndex } from './keyword-index.js';
import { rank } from './rank.js';
import { ruleMatcher } from './rules.js';
import { shortlist } from './shortlist.js';
import type { Embed, Vector } from './vectors.js';

const DEFAULT_THRESHOLD = 0.2;
const SKILLS_AT_ONCE = 16;

export interface FindOptions {
  topK?: number;
  /** Only skills with all of these. */
  tags?: string[];
  /** Whose verdicts count. */
  agent?: string;
  /** The skills that the session has used, the latest first. */
  recent?: string[];
  /** Whether a skill may be offered at all. */
  usable?(name: string): boolean;
  /** From 1 down to 0. */
  health?(name: string): number;
  /** Leaves the model out, as when it has failed. */
  keywordsOnly?: boolean;
}

export interface Selection {
  mode: FindMode;
  /** Best first. */
  skills: Candidate[];
}

/** Ranks a changing set of skills for a request. Without `embed`, it goes by keywords alone. */
export class Selector {
  readonly #skills = new Map<string, Evidence>();
  readonly #slots = new Map<string, number>();
  readonly #bySlot: (Evidence | undefined)[] = [];
  readonly #keywords = new KeywordIndex();
  /** An index of their own, or long bodies would make every word common for the other skills. */
  readonly #bodies = new KeywordIndex();
  readonly #unembedded = new Set<Evidence>();
  readonly #experience = new Map<string, Experience>();
  #calibration: Calibration | undefined;
  #threshold = DEFAULT_THRESHOLD;
  #ruled = ruleMatcher([]);

  constructor(private readonly embed?: Embed) {}

  get size(): number {
    return this.#skills.size;
  }

  /** How many skills wait for `index`. */
  get unembedded(): number {
    return this.#unembedded.size;
  }

  configure({ rules = [], threshold = DEFAULT_THRESHOLD }: Routing): void {
    this.#ruled = ruleMatcher(rules);
    this.#threshold = threshold;
  }

  set(manifest: ManifestSource): void {
    this.delete(manifest.name);

    const skill = evidenceOf(manifest, this.#slotOf(manifest.name));
    this.#skills.set(manifest.name, skill);
    this.#bySlot[skill.slot] = skill;
    this.#keywords.set(skill.slot, skill.terms);
    if (skill.bodyTerms.size > 0) this.#bodies.set(skill.slot, skill.bodyTerms);
    this.#unembedded.add(skill);
  }

  delete(name: string): void {
    const skill = this.#skills.get(name);
    if (!skill) return;

    this.#skills.delete(name);
    this.#bySlot[skill.slot] = undefined;
    this.#keywords.delete(skill.slot);
    if (skill.bodyTerms.size > 0) this.#bodies.delete(skill.slot);
    this.#unembedded.delete(skill);
  }

  /** Replaces all that an agent has said about a skill. */
  teach(agent: string, name: string, verdicts: Verdict[]): void {
    const experience = this.#experience.get(agent) ?? new Experience();
    experience.set(this.#slotOf(name), verdicts);

    if (experience.isEmpty) this.#experience.delete(agent);
    else this.#experience.set(agent, experience);
  }

  /** Embeds the skills that wait for it. `embed` must give what the selector's own would. */
  async index(embed: Embed, onProgress?: () => void): Promise<void> {
    this.#calibration ??= await calibrate(embed);

    while (this.#unembedded.size > 0) {
      const batch: Evidence[] = [];
      for (const skill of this.#unembedded) if (batch.push(skill) === SKILLS_AT_ONCE) break;

      await embedEvidence(batch, embed);
      for (const skill of batch) this.#unembedded.delete(skill);
      onProgress?.();
    }
  }

  /** For a verdict on this request. Undefined unless a model is ready that reads its language. */
  async meaningOf(query: string): Promise<Vector | undefined> {
    const floor = this.#calibration && floorFor(query, this.#calibration);
    return floor === undefined ? undefined : (await this.embed?.([query]))?.[0];
  }

  /** Rejects only if the model does. */
  async find(query: string, options: FindOptions = {}): Promise<Selection> {
    const { topK = DEFAULT_TOP_K, tags = [], agent = '', recent = [] } = options;
    const { usable = () => true, health = () => 1, keywordsOnly } = options;

    const floor = this.#calibration && floorFor(query, this.#calibration);
    const mode = keywordsOnly ? 'keyword' : this.#modeWith(floor);
    const intents = await intentsOf(query, mode === 'hybrid' ? this.embed : undefined);

    const named = (name: string) => (usable(name) ? this.#skills.get(name) : undefined);
    const admits = ({ manifest }: Evidence) =>
      tags.every((tag) => manifest.tags?.includes(tag)) && usable(manifest.name);

    const field = {
      skills: this.#bySlot,
      keywords: this.#keywords,
      bodies: this.#bodies,
      experience: this.#experience.get(agent) ?? new Experience(),
      floor: floor ?? 0,
      admits,
    };
    const ranked = rank(intents, field, {
      recent: recent.flatMap((name) => named(name) ?? []),
      health,
      threshold: this.#threshold,
    });
    const ruled = this.#ruled(query)
      .flatMap((name) => named(name) ?? [])
      .filter(admits)
      .map((skill) => ({ skill, score: 1, leads: true }));

    return { mode, skills: shortlist([...ruled, ...ranked], topK, named) };
  }

  #modeWith(floor: number | undefined): FindMode {
    if (!this.embed || (this.#calibration && floor === undefined)) return 'keyword';
    return this.#calibration && this.#unembedded.size === 0 ? 'hybrid' : 'indexing';
  }

  #slotOf(name: string): number {
    const slot = this.#slots.get(name) ?? this.#slots.size;
    this.#slots.set(name, slot);
    return slot;
  }
}

/** A selector for a fixed list of skills, with no mesh. */
export async function selectorOf(
  manifests: readonly ManifestSource[],
  embed?: Embed,
): Promise<Selector> {
  const selector = new Selector(embed);
  for (const manifest of manifests) selector.set(manifest);

  if (embed) await selector.index(embed);
  return selector;
}
