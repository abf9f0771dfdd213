import type { Manifest } from '../../contracts/manifest/manifest.js';
import { wordsOf } from '../../contracts/names.js';
import { count } from '../../util/text.js';
import { MARK } from '../openapi/mark.js';
import { warning } from './rule.js';
import { isMeaningful, isVerb, STANDALONE_VERBS } from './words.js';

const FEWEST_WORDS = 6;

/** It finds words in text that has no spaces too, such as Chinese. */
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

/** The verb may stand anywhere, as in `json_parse` and `coupon.balance.query`. */
export function* verbAndNoun({ name }: Manifest) {
  const words = wordsOf(name).filter(isMeaningful);
  if (STANDALONE_VERBS.has(name) || (words.length > 1 && words.some(isVerb))) return;

  yield warning(
    `The name ${name} has ${words.some(isVerb) ? 'no noun' : 'no common verb'}.`,
    'Say what it does, and to what, as in get_order or order.get.',
  );
}

export function* thinDescription({ description }: Manifest) {
  const words = [...segmenter.segment(description.slice(0, 1000))].filter((it) => it.isWordLike);
  if (words.length >= FEWEST_WORDS) return;

  yield warning(
    `The description has only ${count(words.length, 'word')}.`,
    `A model chooses by this text. Say in ${FEWEST_WORDS} words or more what it does and returns.`,
  );
}

/** No OpenAPI document has one, and `confusable` names the imported skills that need it. */
export function* noNotFor(manifest: Manifest) {
  if (manifest.not_for?.length || MARK in manifest) return;
  yield warning(
    'It has no not_for.',
    'List the requests for which a model might pick it by mistake.',
  );
}
