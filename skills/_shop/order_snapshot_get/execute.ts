import { readFile } from 'node:fs/promises';
import { SkillError } from 'skillmesh';

/** Read for each call, so that an export can replace it at any time. */
const FILE = new URL('snapshot.json', import.meta.url);

interface Snapshot {
  as_of: string;
  orders: Record<string, object>;
}

export default async function execute({ order_id }: { order_id: string }) {
  const { as_of, orders }: Snapshot = JSON.parse(await readFile(FILE, 'utf8'));
  if (orders[order_id]) return { order_id, ...orders[order_id], as_of };

  // The order may be newer. Since this is retryable, a fallback's caller gets the first error.
  throw new SkillError('NOT_IN_SNAPSHOT', `The snapshot of ${as_of} lacks order ${order_id}.`, {
    retryable: true,
    suggestion: 'Call order_status_query.',
  });
}
