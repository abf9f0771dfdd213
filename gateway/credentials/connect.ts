import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { Credentials } from '../../agents/credentials.js';
import { failure } from '../../contracts/errors.js';
import { CONNECT_ID } from '../../contracts/messages/credential.js';
import { MAX_SECRET_LENGTH } from '../../contracts/secret-text.js';
import { randomHex } from '../../util/ids.js';
import { sha256 } from '../../util/json.js';
import { type GatewayParts, noMesh } from '../parts.js';
import { pageCookie } from './cookies.js';
import { consentPage, donePage, errorPage, PAGE_HEADERS } from './pages.js';

/** Holds a secret that ties a flow to the browser that began it. */
const BROWSER_COOKIE = 'skillmesh_browser';
/** Holds the link and the checks of a sign-in that is under way. */
const SIGN_IN_COOKIE = 'skillmesh_sign_in';

/** A form may spell each character of a key with three. */
const MAX_FORM_BYTES = 4 * MAX_SECRET_LENGTH;

interface Env {
  Variables: {
    pages: Credentials['pages'];
    /** The gateway's address, as mesh.yaml gives it. */
    baseUrl: string;
  };
}

const refuse = (c: Context, message: string) => errorPage(c, failure('FORBIDDEN', message));

const cookie = (c: Context<Env>, name: string) => pageCookie(c, c.var.baseUrl, name);

const signedInUrl = (c: Context<Env>) => `${c.var.baseUrl}/connect/signed-in`;

async function begin(c: Context<Env>, link: string, signed_in: string | false) {
  // One secret serves all of a browser's flows, so that two tabs do not end each other's.
  const browser = cookie(c, BROWSER_COOKIE);
  const secret = browser.value || randomHex();

  const flow = await c.var.pages.begin({ link, signed_in, browser: sha256(secret) });
  if (!flow.ok) return errorPage(c, flow);

  browser.set(secret);
  return consentPage(c, flow.data);
}

/** `secret` is the provider's code, or the pasted key. */
async function finish(c: Context<Env>, flow: unknown, secret: unknown, iss?: string) {
  const browser = cookie(c, BROWSER_COOKIE).value;
  if (!browser) return refuse(c, 'This was begun in another browser, or cookies are blocked.');
  if (typeof flow !== 'string' || !CONNECT_ID.test(flow) || typeof secret !== 'string')
    return errorPage(c, failure('REQUEST_INVALID', 'The request is not complete.'));

  const request = { flow, browser: sha256(browser), credential: c.req.param('name') ?? '', iss };
  const status = await c.var.pages.finish(request, secret.trim());
  return status.ok ? donePage(c, status.data) : errorPage(c, status);
}

/**
 * The pages on which a user connects an account: the link, the sign-in, and the provider's answer or
 * the pasted key. They take no bearer token, since a browser has none.
 */
export function connectPages({ link, log, issuer, signInClient }: GatewayParts): Hono<Env> {
  /** openid-client loads when the first user needs it. */
  async function openSignIn() {
    if (!issuer || !signInClient) return undefined;
    return new (await import('./sign-in.js')).SignIn(issuer, signInClient, log);
  }

  const formLimit = bodyLimit({
    maxSize: MAX_FORM_BYTES,
    onError: (c) => errorPage(c, failure('PAYLOAD_TOO_LARGE', 'The key is too long.')),
  });

  return new Hono<Env>()
    .use(async (c, next) => {
      for (const [name, value] of Object.entries(PAGE_HEADERS)) c.header(name, value);

      const pages = link.mesh?.credentials.pages;
      if (!pages) return errorPage(c, noMesh());

      const address = await pages.address();
      if (!address.ok) return errorPage(c, address);

      c.set('pages', pages);
      c.set('baseUrl', address.data.url);
      return next();
    })

    .get('/signed-in', async (c) => {
      const started = cookie(c, SIGN_IN_COOKIE);
      const [id, state, nonce, verifier] = started.value?.split('.') ?? [];
      const signIn = await openSignIn();
      if (!signIn || !id || !state || !nonce || !verifier)
        return refuse(c, 'This browser has no sign-in under way, or cookies are blocked.');

      started.clear();
      const url = new URL(signedInUrl(c) + new URL(c.req.url).search);
      const user = await signIn.finish(url, { state, nonce, verifier });
      return user.ok ? begin(c, id, user.data) : errorPage(c, user);
    })

    .get('/:link', async (c) => {
      const id = c.req.param('link');
      if (!CONNECT_ID.test(id))
        return errorPage(c, failure('REQUEST_INVALID', 'This link is not whole.'));
      if (!issuer) return begin(c, id, false);

      const signIn = await openSignIn();
      if (!signIn) return refuse(c, 'This gateway has no --client-id, so nobody can sign in.');

      const started = await signIn.start(signedInUrl(c));
      if (!started.ok) return errorPage(c, started);

      const { state, nonce, verifier } = started.data.checks;
      cookie(c, SIGN_IN_COOKIE).set([id, state, nonce, verifier].join('.'));
      return c.redirect(started.data.url);
    })

    .get('/callback/:name', (c) => {
      const { state, code, iss, error } = c.req.query();
      if (error === undefined) return finish(c, state, code, iss);

      // Anyone can write this address, so only what looks like an error's name is shown.
      const reason = /^[a-z_]{1,40}$/.test(error) ? ` (${error})` : '';
      return refuse(c, `The provider gave no access${reason}.`);
    })

    .post('/callback/:name', formLimit, async (c) => {
      const form = new URLSearchParams(await c.req.text());
      return finish(c, form.get('state'), form.get('key'));
    });
}
