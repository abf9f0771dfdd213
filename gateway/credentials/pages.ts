import { hash } from 'node:crypto';
import type { Context } from 'hono';
import { html, raw } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Failure } from '../../contracts/answer.js';
import type { CredentialStatus, Flow } from '../../contracts/messages/credential.js';
import { MAX_SECRET_LENGTH } from '../../contracts/secret-text.js';
import { statusOf } from '../http/statuses.js';

const STYLE = `
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 34rem; margin: 12vh auto; padding: 0 1rem; overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1.5rem }
dt { opacity: .7 }
dd { margin: 0 }
input { display: block; box-sizing: border-box; width: 100%; margin: .25rem 0 1rem; padding: .5rem; font: inherit }
.go { display: inline-block; padding: .5rem 1.25rem; border: 0; border-radius: .375rem; background: #1f5fbf; color: #fff; font: inherit; text-decoration: none; cursor: pointer }
`;

/** No script runs, no other site may frame a page, and no address, which may hold a code, is passed on. */
export const PAGE_HEADERS = {
  'content-security-policy': `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'`,
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

/** The `html` tag escapes every value. */
const page = (title: string, body: ReturnType<typeof html>) => html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(STYLE)}</style>
<main>
<h1>${title}</h1>
${body}
</main>
</html>`;

const row = (term: string, value?: string) => value && html`<dt>${term}</dt><dd>${value}</dd>`;

const keyForm = ({
  flow,
  credential,
}: Flow) => html`<form method="post" action="callback/${credential}">
<input type="hidden" name="state" value="${flow}">
<label>API key <input type="password" name="key" required maxlength="${MAX_SECRET_LENGTH}" autocomplete="off" autofocus></label>
<button class="go">Connect</button>
</form>`;

/** The user sees who is asking before any provider does, since a provider may skip its own consent page. */
export function consentPage(c: Context, flow: Flow) {
  const { title, help, agent, user, owners, scopes, authorization_url: url } = flow;

  const body = html`<p>The agent <b>${agent}</b> asks to use your account at <b>${title}</b>.
Go on only if you have just asked it for something that needs this.</p>
<dl>
${row('For the user', user)}
${row('Used by skills of', owners.join(', '))}
${row('Access', scopes.join(', '))}
</dl>
${help && html`<p>${help}</p>`}
${url ? html`<p><a class="go" href="${url}">Continue to ${new URL(url).host}</a></p>` : keyForm(flow)}`;

  return c.html(page(`Connect ${title}`, body));
}

export const donePage = (c: Context, { title }: CredentialStatus) =>
  c.html(page(`${title} is connected`, html`<p>Close this page, and repeat your request.</p>`));

export const errorPage = (c: Context, failed: Failure) =>
  c.html(
    page(
      'Nothing was connected',
      html`<p>${failed.error.message}</p>
<p>To try again, open your link once more, or repeat your request to get a new one.</p>`,
    ),
    statusOf(failed) as ContentfulStatusCode,
  );
