const INLINE_MARKUP = new RegExp(
  [
    /[\\`*[\]<>&|~$#@]/,
    // An underscore inside a word is no emphasis, so snake_case stays readable.
    /(?<![a-z\d])_|_(?![a-z\d])/,
    // Bare URLs would become links.
    /:(?=\/\/)|(?<=www)\./,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'gi',
);

/**
 * Turns text into one line of Markdown that shows that text, whether it stands in a paragraph, a
 * heading, a list item or a table cell. Only the white space around it is lost.
 */
export function escapeText(text: string): string {
  return text
    .trim()
    .replace(INLINE_MARKUP, '\\$&')
    .replace(/\r\n?|\n/g, '<br>');
}

/** For the start of a paragraph or list item, where text could also open a list or a rule. */
export function escapeBlock(text: string): string {
  return escapeText(text)
    .replace(/^[-+]/, '\\$&')
    .replace(/^(\d+)([.)])(?=\s|$)/, '$1\\$2');
}
