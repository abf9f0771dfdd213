/** The limits and rhythms that both ends of the wire rely on. */

export const PROTOCOL = 1;

/** How deep calls may nest below an agent's own. */
export const MAX_NESTING = 16;
export const MAX_BATCH = 1000;
export const MAX_PROGRESS_BYTES = 4096;
export const MAX_MANIFEST_BYTES = 256 * 1024;
/** No NATS server takes a larger message, however it is configured. */
export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
/** The most characters of large inputs that a router holds for one agent. */
export const OPEN_INPUT_LENGTH = 128 * 2 ** 20;

export const DEFAULT_TIMEOUT_MS = 10_000;
export const DEFAULT_CONFIRM_TTL_MS = 60 * 60 * 1000;
export const MAX_TIMEOUT_MS = 24 * 60 * 60 * 1000;
/** How long a job is kept after its last change. */
export const JOB_TTL_MS = 7 * 24 * 60 * 60 * 1000;
/** A router holds a request that waits for no longer than this, and the client then asks again. */
export const LONGEST_WAIT_MS = 5000;

export const HEARTBEAT_MS = 1000;
/** A runner that has been silent this long gets no new calls. */
export const SILENT_MS = 3000;
