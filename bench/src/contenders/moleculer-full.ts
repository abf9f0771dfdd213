import { moleculer } from './moleculer.js';

/** With no reporter and no exporter, it pays for making metrics and spans but not for sending them. */
export default moleculer({
  metrics: { enabled: true },
  tracing: { enabled: true },
  circuitBreaker: { enabled: true },
  retryPolicy: { enabled: true },
  requestTimeout: 10_000,
});
