/** Resolves to undefined if the work takes longer than this. The work is not cancelled. */
export function waitAtMost<Result>(work: Promise<Result>, ms: number): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(ms, 0), undefined).unref();
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
