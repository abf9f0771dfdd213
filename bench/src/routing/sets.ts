import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_SKILL_TAG } from '../../../dist/contracts/manifest/agent-skill.js';
import type { ManifestSource } from '../../../dist/contracts/manifest/manifest.js';
import { CONTRACT } from '../../../dist/runners/agent-skills/contract.js';
import { frequentWords } from '../../../dist/runners/agent-skills/words.js';

export interface Query {
  query: string;
  expect: string[];
}

export interface Measure {
  name: string;
  places: number;
  of(found: string[], expected: string[]): number;
}

const gain = (hits: boolean[]) => hits.reduce((sum, hit, at) => sum + +hit / Math.log2(at + 2), 0);

const ndcg = (places: number): Measure => ({
  name: `nDCG@${places}`,
  places,
  of: (found, expected) =>
    gain(found.slice(0, places).map((it) => expected.includes(it))) /
    gain(expected.slice(0, places).map(() => true)),
});

const recall = (places: number): Measure => ({
  name: `recall@${places}`,
  places,
  of: (found, expected) =>
    expected.filter((it) => found.slice(0, places).includes(it)).length / expected.length,
});

/** Public sets, labelled by those who are named here. None of this reaches the selector. */
export const SETS = [
  { name: 'toole', measure: ndcg(5), withFeedback: true, source: 'HowieHwong/MetaTool, MIT' },
  { name: 'toole-multi', measure: ndcg(5), source: 'HowieHwong/MetaTool, MIT' },
  { name: 'bfcl-live', measure: recall(5), source: 'ShishirPatil/gorilla, Apache-2.0' },
  { name: 'seal-tools', measure: recall(10), source: 'fairyshine/Seal-Tools, Apache-2.0' },
  { name: 'acebench-zh', measure: recall(5), source: 'chenchen0103/ACEBench, MIT' },
  { name: 'agent-skills', measure: ndcg(5), source: 'NVIDIA/skills, CC-BY-4.0' },
];

const readLines = <Line>(file: string): Line[] =>
  readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => JSON.parse(line.trim()));

type SkillLine = ManifestSource & { body?: string };

/** A line with a `body` is an Agent Skill, and gets the manifest that a runner would give it. */
function manifestOf({ body, ...skill }: SkillLine, withBodies: boolean): ManifestSource {
  if (body === undefined) return skill;

  const words = withBodies ? frequentWords(body) : undefined;
  const agent_skill = { frontmatter: skill, files: [], words };
  return { ...skill, ...CONTRACT, tags: [AGENT_SKILL_TAG], agent_skill };
}

export const readSet = (folder: string, set: (typeof SETS)[number], withBodies = true) => ({
  ...set,
  skills: readLines<SkillLine>(join(folder, set.name, 'skills.jsonl')).map((it) =>
    manifestOf(it, withBodies),
  ),
  queries: readLines<Query>(join(folder, set.name, 'queries.jsonl')),
});
export type DataSet = ReturnType<typeof readSet>;
