/** A text's meaning, as a direction: its length is 1. */
export type Vector = Float32Array;

/** Gives one vector for each text, in order. */
export type Embed = (texts: string[]) => Promise<Vector[]>;

/** From 1 for the same meaning downwards. Ranking spends most of its time here. */
export function cosine(a: Vector, b: Vector): number {
  // Four sums, so that the processor need not finish one addition to start the next.
  let w = 0;
  let x = 0;
  let y = 0;
  let z = 0;
  let at = 0;

  for (const end = a.length - 3; at < end; at += 4) {
    w += (a[at] as number) * (b[at] as number);
    x += (a[at + 1] as number) * (b[at + 1] as number);
    y += (a[at + 2] as number) * (b[at + 2] as number);
    z += (a[at + 3] as number) * (b[at + 3] as number);
  }
  for (; at < a.length; at++) w += (a[at] as number) * (b[at] as number);

  return w + x + y + z;
}

export function normalised(values: ArrayLike<number>): Vector {
  const vector = Float32Array.from(values);
  const length = Math.sqrt(cosine(vector, vector)) || 1;
  return vector.map((it) => it / length);
}

/** The direction of a weighted sum. */
export function blend(parts: (readonly [weight: number, vector: Vector])[]): Vector {
  const sum = new Float32Array(parts[0]?.[1].length ?? 0);

  for (const [weight, vector] of parts) {
    for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] ?? 0) + weight * (vector[at] ?? 0);
  }
  return normalised(sum);
}
