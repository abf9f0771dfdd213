export interface Spread {
  median: number;
  min: number;
  max: number;
}

/** Interpolates between the two nearest ranks. */
export function percentile(values: number[], percent: number): number {
  const sorted = Float64Array.from(values).sort();
  const rank = ((sorted.length - 1) * percent) / 100;
  const below = sorted[Math.floor(rank)] ?? Number.NaN;
  const above = sorted[Math.ceil(rank)] ?? Number.NaN;

  return below + (above - below) * (rank % 1);
}

export const spreadOf = (values: number[]): Spread => ({
  median: percentile(values, 50),
  min: Math.min(...values),
  max: Math.max(...values),
});
