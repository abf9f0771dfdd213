import type { Answer } from '../../contracts/answer.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import type { IntendedCall } from './approval.js';

/** A model's call, as an SDK hands it to a tool. */
export interface ToolCall {
  id: string;
  name: string;
  args: unknown;
  /** How many messages the conversation had by then. */
  position: number;
  signal?: AbortSignal;
}

/** What a tool needs in order to make its own calls. */
export interface Runtime {
  run(call: ToolCall): Promise<Answer>;
  /** Whether the model can look at images. */
  images: boolean;
}

/** Some servers count from 0 in every reply, as in `call_0`, `call0` or `get_order:0`. */
const COUNTED = /(^|[\W_]|^(call|tool))\d{0,3}$/;

/**
 * The idempotency key of a model's tool call, which is the same in any process. An id that is only
 * a counter, or ends in the tool's name, recurs for other calls, so the decision and the position
 * in the conversation are then added.
 */
export function keyOf(
  { id, name, position }: ToolCall,
  intended: IntendedCall,
  { session, decision }: { session: string | undefined; decision: string },
): string {
  const place = COUNTED.test(id) || id.endsWith(name) ? [decision, position] : [];
  return sha256(canonicalJson([session, id, intended, ...place]));
}
