export const isDenial = ({ status }: Response): boolean => [401, 402, 403].includes(status);

/** Thrown if the service does not accept a user's token, or does not allow that user the request. */
export class DeniedError extends Error {
  /** `body` is not masked. */
  constructor(
    readonly status: number,
    readonly body: unknown,
  ) {
    super(`it answered HTTP ${status}`);
  }
}
