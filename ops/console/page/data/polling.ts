import { useEffect, useRef } from 'preact/hooks';

const PATIENCE_MS = 30_000;
const HIDDEN_MS = 30_000;

export interface Turn {
  signal: AbortSignal;
  isFirst: boolean;
  /** False once `key` has changed or the view is gone. */
  isWanted(): boolean;
}

/** Calls `poll` now and `everyMs` after each end, so a slow console is never asked twice at once. */
export function usePolling(
  key: string,
  everyMs: number | undefined,
  poll: (turn: Turn) => Promise<void>,
): void {
  const latest = useRef(poll);
  latest.current = poll;

  useEffect(() => {
    const gone = new AbortController();
    const isWanted = () => !gone.signal.aborted;
    let timer: number | undefined;

    async function turn(isFirst = false) {
      clearTimeout(timer);
      timer = undefined;

      const signal = AbortSignal.any([gone.signal, AbortSignal.timeout(PATIENCE_MS)]);
      await latest.current({ signal, isFirst, isWanted });

      if (everyMs && isWanted()) {
        timer = window.setTimeout(turn, document.hidden ? HIDDEN_MS : everyMs);
      }
    }

    const wake = () => timer && !document.hidden && turn();
    document.addEventListener('visibilitychange', wake, { signal: gone.signal });
    void turn(true);

    return () => {
      gone.abort();
      clearTimeout(timer);
    };
  }, [key, everyMs]);
}
