import type { Connections } from './connections.js';
import type { Answerer } from './http.js';

/** All that the page can ask. */
export function answerers({ operator, agent, approver }: Connections): Record<string, Answerer> {
  return {
    session: () => ({
      ok: true,
      data: { connected: operator.connected, agent: agent?.name, approver: approver?.name },
    }),
  };
}
