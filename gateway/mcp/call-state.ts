import type { ServerContext } from '@modelcontextprotocol/server';
import { type Static, Type } from '@sinclair/typebox';
import { Closed, Label, Token } from '../../contracts/fields.js';
import { reader } from '../../contracts/schema/reader.js';

/**
 * What a call that asks a question hands to the client, which sends it back with the answer. It needs
 * no signature, and so any gateway can read it: the mesh gives a job or a key to its owner alone,
 * and `Approver` checks the approval against the repeated call.
 */
const CallState = Closed({
  approval_id: Type.Optional(Token),
  job_id: Type.Optional(Token),
  key: Type.Optional(Label),
});
export type CallState = Static<typeof CallState>;

const read = reader(CallState, 'requestState');

export const writeCallState = (state: CallState): string => JSON.stringify(state);

/** For the SDK, which refuses a request if this throws. */
export function parseCallState(text: string): CallState {
  const state = read(JSON.parse(text));
  if (!state.ok) throw new Error(state.error.message);
  return state.data;
}

export const callStateIn = ({ mcpReq }: ServerContext) => mcpReq.requestState<CallState>();
