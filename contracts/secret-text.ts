/** Of a token, a key or a client secret. */
export const MAX_SECRET_LENGTH = 8192;

/** Each of them goes into an HTTP header or a form. */
export const isUsableSecret = (text: unknown): text is string =>
  typeof text === 'string' && text.length <= MAX_SECRET_LENGTH && /^[ -~]+$/.test(text);

export const UNUSABLE_SECRET = `A key or secret is one line of 1 to ${MAX_SECRET_LENGTH} printable ASCII characters.`;
