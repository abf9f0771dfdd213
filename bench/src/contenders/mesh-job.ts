import type { Contender } from '../contender.js';
import { dataOf, mesh } from '../mesh.js';

const { services, agent } = mesh((client) => async (message) => {
  const { job_id } = dataOf(await client.invoke('echo', message, { async: true }));
  const { result } = dataOf(await client.job('wait', job_id));
  return result && dataOf(result);
});

/** From queueing a job to holding its result. Its records are those of two calls, and are not counted. */
export default { services, agent } satisfies Contender;
