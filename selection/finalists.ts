import type { Evidence } from './evidence.js';
import type { Field, Relevance } from './relevance.js';

/** How many skills are looked at closely for each intent. */
const FINALISTS = 20;
/** Comparing meanings is the costly step, so a part of a request meets only so many skills. */
const NEAR_THE_WHOLE = 300;

/** The skills that are worth a close look, for the whole request and for each of its parts. */
export function finalistsOf([whole, ...parts]: Relevance[], { skills, admits }: Field): Evidence[] {
  function best(among: Evidence[], places: number, scoreOf: (skill: Evidence) => number) {
    const scores = new Float32Array(among.length);
    for (let at = 0; at < among.length; at++) scores[at] = scoreOf(among[at] as Evidence);

    return highest(scores, places, (at) => admits(among[at] as Evidence)).map(
      (at) => among[at] as Evidence,
    );
  }

  if (!whole) return [];
  const near = best(skills, parts.length > 0 ? NEAR_THE_WHOLE : FINALISTS, (it) =>
    whole.roughly(it),
  );

  const ofParts = parts.flatMap((part) => {
    const worded = best(skills, FINALISTS, (it) => part.byWords(it));
    return best([...new Set([...near, ...worded])], FINALISTS, (it) => part.roughly(it));
  });
  return [...near.slice(0, FINALISTS), ...ofParts];
}

/** The places of the highest positive scores. Only one that would make the list is put to `admits`. */
function highest(scores: Float32Array, count: number, admits: (at: number) => boolean): number[] {
  const list: number[] = [];
  let bar = 0;

  for (let at = 0; at < scores.length; at++) {
    const score = scores[at] as number;
    if (score <= bar || !admits(at)) continue;

    let place = Math.min(list.length, count - 1);
    for (; place > 0 && (scores[list[place - 1] as number] as number) < score; place--) {
      list[place] = list[place - 1] as number;
    }
    list[place] = at;
    if (list.length === count) bar = scores[list[count - 1] as number] as number;
  }
  return list;
}
