/** `mesh` is for what kept a call from its skill: a limit, a right, a policy, a person, or no runner. */
export type Fault = 'shortlist' | 'choice' | 'arguments' | 'skill' | 'upstream' | 'mesh';

export interface Finding {
  fault: Fault;
  /** One or two sentences for a person. */
  reason: string;
  /** The id of the event to look at. */
  event_id: string;
  skill?: string;
  /** The request got past it, by a fallback or a later call. */
  recovered?: true;
}
