import { type Overload, type Overloads, on } from './overloads.js';
import { Duration, Int, Timestamp } from './values.js';

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const DAY_MS = 86_400_000;

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?(Z|[+-][\d:]+)$/i;
const OFFSET = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d))?)?$/;

/** Milliseconds ahead of UTC. NaN for a text that is no offset. */
function offsetIn(text: string): number {
  if (/^Z?$/i.test(text)) return 0;

  const [, sign, hours, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  const size = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
  return (sign === '-' ? -size : size) * 1000;
}

/** Throws for a time with no offset, which could mean any zone, and for one that does not exist. */
export function readTimestamp(text: string): Timestamp {
  const [, day, time, fraction = '', offset = ''] = TIMESTAMP.exec(text) ?? [];
  const onTheWall = new Date(`${day}T${time}Z`);
  const ms = onTheWall.getTime() - offsetIn(offset);

  // Date reads February 30 as a day in March, which shows when it is written out again.
  if (Number.isNaN(ms) || !onTheWall.toISOString().startsWith(`${day}T${time}`)) {
    throw new Error('timestamp() takes a real time with an offset, such as 2030-01-31T09:30:00Z');
  }
  return new Timestamp(BigInt(ms) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')));
}

/** For a time in milliseconds since 1970, such as that of `now`. */
export const timestampAt = (ms: number) => new Timestamp(BigInt(Math.floor(ms)) * MILLISECOND);

/** The nanoseconds since its last whole millisecond, also before 1970. */
const restOf = ({ nanos }: Timestamp) => ((nanos % MILLISECOND) + MILLISECOND) % MILLISECOND;

const dateOf = (time: Timestamp) => new Date(Number((time.nanos - restOf(time)) / MILLISECOND));

/** In UTC, with milliseconds, and with microseconds or nanoseconds if it has any. */
export function timestampText(time: Timestamp): string {
  const finer = `${restOf(time)}`.padStart(6, '0').replace(/(000)+$/, '');
  return dateOf(time).toISOString().replace('Z', `${finer}Z`);
}

const UNITS: Record<string, bigint> = {
  h: HOUR,
  m: MINUTE,
  s: SECOND,
  ms: MILLISECOND,
  us: 1000n,
  µs: 1000n,
  ns: 1n,
};
const AMOUNT = /(?=\.?\d)(\d{0,20})(?:\.(\d{0,20}))?(ns|us|µs|ms|s|m|h)/gy;

export function readDuration(text: string): Duration {
  const amounts = text.replace(/^[+-]/, '');
  if (amounts === '' || amounts.replace(AMOUNT, '') !== '') {
    throw new Error('duration() takes numbers with units from h to ns, such as 1h30m');
  }

  let nanos = 0n;
  for (const [, whole = '', fraction = '', unit = ''] of amounts.matchAll(AMOUNT)) {
    nanos += (BigInt(whole + fraction) * (UNITS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
  }
  return new Duration(text.startsWith('-') ? -nanos : nanos);
}

/** The zone is an offset, or a name such as Europe/Paris. Throws if it is neither. */
function offsetAt(date: Date, timeZone: string): number {
  if (OFFSET.test(timeZone)) return offsetIn(timeZone);

  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return offsetIn(format.format(date).replace(/.*GMT/, ''));
}

/** `read` gets a date whose UTC fields are what a clock in the zone shows. */
function fieldOfTime(read: (clock: Date) => number): Overload[] {
  return [
    on(['timestamp'], (time) => new Int(read(dateOf(time)))),
    on(['timestamp', 'string'], (time, zone) => {
      const date = dateOf(time);
      return new Int(read(new Date(date.getTime() + offsetAt(date, zone))));
    }),
  ];
}

const durationIn = (unit: bigint) => on(['duration'], ({ nanos }) => new Int(nanos / unit));

export const TIME_FUNCTIONS: Overloads = {
  timestamp: [
    on(['string'], readTimestamp),
    on(['int'], ({ value }) => new Timestamp(value * SECOND)),
  ],
  duration: [on(['string'], readDuration)],

  getFullYear: fieldOfTime((it) => it.getUTCFullYear()),
  getMonth: fieldOfTime((it) => it.getUTCMonth()),
  getDate: fieldOfTime((it) => it.getUTCDate()),
  getDayOfMonth: fieldOfTime((it) => it.getUTCDate() - 1),
  getDayOfWeek: fieldOfTime((it) => it.getUTCDay()),
  getDayOfYear: fieldOfTime((it) => (it.getTime() - new Date(it).setUTCMonth(0, 1)) / DAY_MS),
  getHours: [...fieldOfTime((it) => it.getUTCHours()), durationIn(HOUR)],
  getMinutes: [...fieldOfTime((it) => it.getUTCMinutes()), durationIn(MINUTE)],
  getSeconds: [...fieldOfTime((it) => it.getUTCSeconds()), durationIn(SECOND)],
  getMilliseconds: [...fieldOfTime((it) => it.getUTCMilliseconds()), durationIn(MILLISECOND)],
};
