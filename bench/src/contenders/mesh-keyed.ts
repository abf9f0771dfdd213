import { dataOf, mesh } from '../mesh.js';

/** The skill is not idempotent, so the key, the dispatch and the result are each put on record. */
export default mesh(
  (client) => (message) =>
    client.invoke('echo', message, { idempotency_key: `${message.id}` }).then(dataOf),
);
