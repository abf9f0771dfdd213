import type { HttpBindings } from '@hono/node-server';
import type { Client } from '../agents/client.js';
import type { Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { Approval } from '../contracts/messages/approval.js';
import type { User } from '../contracts/messages/user.js';
import type { Logger } from '../platform/logger.js';
import type { Issuer } from './auth/issuer.js';
import type { SignInClient } from './credentials/sign-in.js';

/** Sends a request to `skill.approval`, with an approver's rights. */
export type AskAsApprover = (request: object) => Promise<Outcome<Approval>>;

/**
 * The gateway's connections. They are filled in once NATS is reached, and clients are served before
 * that too, since they may start first.
 */
export interface MeshLink {
  /** Acts for no user, or for the one in `--user`. A request uses the client that `clientFor` gives it. */
  mesh?: Client;
  askAsApprover?: AskAsApprover;
}

export const clientFor = ({ mesh }: MeshLink, user: User | undefined): Client | undefined =>
  user ? mesh?.onBehalfOf(user) : mesh;

export const noMesh = () =>
  failure('SKILL_UNAVAILABLE', 'The mesh cannot be reached.', {
    suggestion: 'Tell the user to start skillmesh. Once they have, repeat the call.',
  });

/** What the routes of one gateway share. */
export interface GatewayParts {
  link: MeshLink;
  log: Logger;
  /** Where clients reach the gateway, with no slash at its end. */
  publicUrl: string;
  /** The provider that vouches for users. Without one, requests have no user. */
  issuer?: Issuer;
  /** Whether requests need a bearer token, of the issuer or a shared one. */
  needsToken: boolean;
  signInClient?: SignInClient;
  /** If set, the session of every call. */
  sessionId?: string;
  /** Aborts when the gateway begins to stop. */
  stopping: AbortSignal;
}

/** What a route behind the authentication can read with `c.var`. */
export interface GatewayEnv {
  Bindings: HttpBindings;
  Variables: {
    /** From the verified token, and never from the rest of the request. */
    user: User | undefined;
    /** Acts for that user. It is set under `/v1` and for `/openapi.json`. */
    mesh: Client;
  };
}
