// Clients and routers act on some codes and details as if they were about this mesh. These
// functions word another mesh's errors so that they cannot be taken for ours.
import type { Failure, MeshError } from '../../contracts/answer.js';
import { failure, isCatalogued } from '../../contracts/errors.js';
import type { JsonObject } from '../../util/json.js';
import { REFUSAL_PAUSE_MS } from '../http/retry-after.js';

/** The details that name something in the other mesh's stores or registry. */
const HANDLES = ['approval_id', 'job_id', 'key_id', 'run_id', 'credential', 'nearest', 'versions'];

/** These concern the link between the meshes, which no caller can mend by signing in or renaming. */
const LINK_FAULTS: Record<string, string> = {
  UNAUTHENTICATED: "does not accept this runner's token",
  SKILL_NOT_FOUND: 'no longer has this version of the skill',
};

export const unreachable = (mesh: string, cause: string): Failure =>
  failure('SKILL_UNAVAILABLE', `The mesh ${mesh} could not be asked (${cause}).`);

/** Moves the handles to `remote`. A sign-in link goes, as does the word that makes a client resend. */
function detailsOf({ details = {} }: MeshError, mesh: string): JsonObject {
  const remote: JsonObject = { mesh };
  const kept: JsonObject = {};

  for (const [name, value] of Object.entries(details)) {
    if (HANDLES.includes(name)) remote[name] = value;
    else if (name !== 'stalled' && !(name === 'url' && details.credential)) kept[name] = value;
  }
  return { ...kept, remote };
}

function textOf(error: MeshError, mesh: string): Partial<MeshError> {
  const { code, message, details } = error;

  if (code === 'CONFIRMATION_REQUIRED') {
    const id = details?.approval_id;
    const request = typeof id === 'string' ? `, under their id ${id}` : '';

    return {
      message: `This call waits for an approver of the mesh ${mesh}${request}. Nobody here can approve it.`,
      suggestion: `Tell the user that someone at ${mesh} must approve this. Once they have, repeat the same call.`,
    };
  }

  // The link would connect an account for this runner, and so for every one of our callers.
  if (details?.credential && (details.url || code === 'AUTHORIZATION_REQUIRED')) {
    return {
      message: `This call waits until an operator has connected an account in the mesh ${mesh}. No user here can.`,
      ...(code === 'AUTHORIZATION_REQUIRED' && {
        suggestion: 'Tell the user to ask an operator. Once that is done, repeat the call.',
      }),
    };
  }
  return { message: `${message} (This is from the mesh ${mesh}.)` };
}

/** A skill's own errors, and complaints about the input, stay exactly as they are. */
export function localFailure(error: MeshError, mesh: string, hasStarted: boolean): Failure {
  const { code, message } = error;
  const isAboutTheCall = !isCatalogued(code) || code.startsWith('INPUT_');

  // A job would wait for the `approval_id` of any error.
  if (isAboutTheCall && !error.details?.approval_id) return failure(code, message, error);

  const linkFault = hasStarted ? undefined : LINK_FAULTS[code];
  if (linkFault) {
    const details = { remote: { mesh, code } };
    return failure('SKILL_UNAVAILABLE', `The mesh ${mesh} ${linkFault}.`, { details });
  }

  // Without a pause, a router takes this code to mean that the runner is full, and resends at once.
  const pause = code === 'OVERLOADED' ? error.retry_after_ms || REFUSAL_PAUSE_MS : undefined;
  const worded = { ...error, ...textOf(error, mesh), details: detailsOf(error, mesh) };
  return failure(code, worded.message, {
    ...worded,
    retry_after_ms: pause ?? error.retry_after_ms,
  });
}
