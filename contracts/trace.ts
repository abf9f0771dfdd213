const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}(-|$)/;

/** The trace id in a W3C `traceparent`. As that standard asks, a malformed one is ignored. */
export const traceIdIn = (traceparent: string | undefined): string | undefined =>
  traceparent && TRACEPARENT.exec(traceparent)?.[1];
