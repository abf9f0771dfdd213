import type { MiddlewareHandler } from 'hono';
import { failure } from '../../contracts/errors.js';
import { bearerIn, type HttpGuard, NO_TOKEN } from '../../platform/http-guard.js';
import { respond } from '../http/respond.js';
import type { GatewayEnv } from '../parts.js';
import type { Issuer } from './issuer.js';
import { challenge } from './resource.js';

type Middleware = MiddlewareHandler<GatewayEnv>;

/** Lets in those whose token the provider has signed, each as the user whom it names. */
export const byIssuer =
  (issuer: Issuer, publicUrl: string): Middleware =>
  async (c, next) => {
    const token = bearerIn(c.req.header('authorization'));
    const user = token ? await issuer.verify(token) : failure('UNAUTHENTICATED', NO_TOKEN);

    if (user.ok) {
      c.set('user', user.data);
      return next();
    }
    if (user.error.code !== 'UNAUTHENTICATED') return respond(user);

    const header = challenge(issuer, publicUrl, { path: c.req.path, hasToken: Boolean(token) });
    return respond(user, { headers: { 'www-authenticate': header } });
  };

/** Lets in those who pass the guard. They name no user, and so all act as the same one. */
export const byGuard =
  (guard: HttpGuard): Middleware =>
  async (c, next) => {
    const refusal = guard.refusalOf(c.env.incoming.headers);
    if (!refusal) return next();

    return refusal.status === 403
      ? respond(failure('FORBIDDEN', refusal.message))
      : respond(failure('UNAUTHENTICATED', refusal.message), {
          headers: { 'www-authenticate': 'Bearer' },
        });
  };
