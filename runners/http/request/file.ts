import { isObject } from '../../../util/json.js';
import { headerValue, Unsendable } from './unsendable.js';

export interface File {
  bytes: Buffer;
  name?: string;
  type?: string;
}

const BASE64 = /^[\w+/-]*={0,2}$/;

const textIfAny = (value: unknown) => (typeof value === 'string' && value) || undefined;

/** Reads a file of the input: base64, or `{base64, name, type}`. */
export function fileIn(value: unknown): File {
  const { base64, name, type } = isObject(value) ? value : { base64: value, name: '', type: '' };
  const text = typeof base64 === 'string' ? base64.replace(/[\r\n]/g, '') : undefined;

  // Node would skip what is not base64, and so send other bytes in silence.
  if (text === undefined || !BASE64.test(text) || text.replace(/=?=$/, '').length % 4 === 1) {
    throw new Unsendable("a file's bytes in base64");
  }
  return {
    bytes: Buffer.from(text, 'base64'),
    name: textIfAny(name),
    type: textIfAny(type) && headerValue(`${type}`),
  };
}
