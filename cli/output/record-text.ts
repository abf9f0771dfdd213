import type { PrincipalNames } from '../../contracts/messages/user.js';
import type { JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { oneLine } from './output.js';

/** Swedish dates are written as ISO 8601 has them. */
export const localTime = (time: Date): string => time.toLocaleString('sv');

/** Local time, with the date unless it is today. */
export function clockTime(time: Date): string {
  const [day, clock] = localTime(time).split(' ');
  return time.toDateString() === new Date().toDateString() ? `${clock}` : `${day} ${clock}`;
}

/**
 * `key=value` for each field that has a value, on one line. The value of the empty key is written
 * alone.
 */
export function pairs(fields: JsonObject): string {
  const texts = Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => {
      const text = typeof value === 'string' ? value : toJson(value);
      return oneLine(key ? `${key}=${text}` : text);
    });

  return texts.join('  ');
}

/** The agent, and the user that it acted for. */
export const callerText = ({ agent, user }: PrincipalNames): string =>
  user === undefined ? agent : `${agent} for ${oneLine(user)}`;
