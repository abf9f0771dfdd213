/** Holds the name that a skill was imported under, by which it is found after any renaming. */
export const MARK = 'x-openapi';
