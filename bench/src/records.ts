export const mapValues = <From, To>(
  record: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

export const sum = (record: Record<string, number>): number =>
  Object.values(record).reduce((total, value) => total + value, 0);
