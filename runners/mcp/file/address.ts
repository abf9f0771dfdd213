import type { FetchLike } from '@modelcontextprotocol/client';
import type { DeniedError } from '../transports/denied.js';

export interface Program {
  command: string;
  args: string[];
  /** All of its variables. */
  env: Record<string, string>;
  cwd: string;
}

export interface Service {
  url: URL;
  headers: Record<string, string>;
  /** Sends its requests. It may add the token of the runner's own account. */
  fetch: FetchLike;
  /** Whether the older transport is the likelier one. */
  sseFirst: boolean;
  /** If set, a 401, 402 or 403 is reported here, and its request fails with the same error. */
  onDenied?(error: DeniedError): void;
}

export type Address = Program | Service;
