type Amount = number | null | undefined;

const NONE = '–';

const numbers = (options: Intl.NumberFormatOptions) => new Intl.NumberFormat('en', options).format;
const [grouped, rough] = [numbers({}), numbers({ maximumSignificantDigits: 3 })];
const tenths = numbers({ style: 'percent', maximumFractionDigits: 1 });

const orNone = (text: (amount: number) => string) => (amount: Amount) =>
  amount === null || amount === undefined ? NONE : text(amount);

export const whole = orNone(grouped);

export const rate = orNone(rough);

/** One failure in a million reads neither as 0% nor as 100%. */
export const percent = orNone((share) => {
  if (share > 0 && share < 0.001) return '<0.1%';
  return tenths(share < 1 ? Math.min(share, 0.999) : share);
});

export const duration = orNone((ms) => {
  if (ms < 999.5) return `${rough(Number(ms.toFixed(2)))} ms`;
  if (ms < 120_000) return `${rough(ms / 1000)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${rough(ms / 3_600_000)} h`;
});

export const counted = (amount: number, noun: string) =>
  `${whole(amount)} ${noun}${amount === 1 ? '' : 's'}`;

// Swedish times are written as ISO 8601 has them.
const clocks = new Intl.DateTimeFormat('sv', { timeStyle: 'medium' });
const days = new Intl.DateTimeFormat('sv', { dateStyle: 'short' });

/** Local time, with the date unless it is today. */
export function clock(when: string | number): string {
  const time = new Date(when);
  const isToday = time.toDateString() === new Date().toDateString();

  return `${isToday ? '' : `${days.format(time)} `}${clocks.format(time)}`;
}

export const minuteOf = (when: number) => clocks.format(when).slice(0, 5);

/** The end of an id, since those that begin with the time all begin alike. */
export const shortId = (id: string) => (id.length > 20 ? `…${id.slice(-8)}` : id);
