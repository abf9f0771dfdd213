import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Catalogue } from './catalogue.js';

const calleesOf = ({ calls = [], fallback }: Manifest) => (fallback ? [...calls, fallback] : calls);

/**
 * All that a call of this version can lead to, through steps, nested calls and fallbacks. A nested
 * call may name any version, so every version counts.
 */
export function reachableFrom(root: Manifest, catalogue: Pick<Catalogue, 'versions'>): Manifest[] {
  const names = new Set(calleesOf(root));
  const found: Manifest[] = [];

  // A set's iterator also visits the names that are added on the way.
  for (const name of names) {
    for (const { manifest } of catalogue.versions(name)) {
      found.push(manifest);
      for (const callee of calleesOf(manifest)) names.add(callee);
    }
  }
  return found;
}
