import { capitals } from './names.js';

/** A variable of the runner's environment that imported skills read. */
export interface Variable {
  name: string;
  holds: string;
  /** Without one, the skills do not start until the variable is set. */
  default?: string;
}

/**
 * The document chooses these words, and where the value is sent. Without the fixed start, one with the
 * title "AWS secret access" would be given the runner's `AWS_SECRET_ACCESS_KEY`.
 */
export const variableName = (...words: string[]): string =>
  ['OPENAPI', ...words.map(capitals)].filter(Boolean).join('_');

export const referenceTo = ({ name, default: fallback }: Variable): string =>
  fallback === undefined ? `\${${name}}` : `\${${name}:-${fallback}}`;
