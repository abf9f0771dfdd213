import { setImmediate } from 'node:timers/promises';
import { type Handler, Parser } from 'htmlparser2';
import { SkillError } from 'skillmesh';
import { clip } from '../lib/clip.js';

// The parser's work for each tag grows with the depth. Browsers stop nesting at 512.
const MAX_DEPTH = 1024;
const SLICE_CHARS = 32_768;
const MAX_LABEL_CHARS = 300;
// Each link repeats the base URL, so together these two bound the memory that a page can claim.
const MAX_ANCHORS = 10_000;
const MAX_URL_CHARS = 4096;

const tags = (names: string) => new Set(names.split(/\s+/));
const UNSEEN = tags('title script style noscript template svg iframe select');
const CELLS = tags('td th');
const BLOCKS =
  tags(`address article aside blockquote br button caption dd details div dl dt fieldset
  figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary
  table tr ul`);

interface Link {
  url: string;
  text: string;
}

/** What an open tag means for the text inside it. */
interface Scope {
  unseen: boolean;
  preformatted: boolean;
  isTitle: boolean;
  anchor: Link | undefined;
}

/** What a reader sees of a page: a line for each block, with tabs between table cells. */
export async function extract(html: string, url: string, signal: AbortSignal) {
  const page = new PageReader();
  const parser = new Parser(page);

  // In slices, so that a large page holds up neither other calls nor the runner's heartbeat.
  for (let start = 0; start < html.length; start += SLICE_CHARS) {
    parser.write(html.slice(start, start + SLICE_CHARS));
    await setImmediate(undefined, { signal });
  }
  parser.end();

  const declared = URL.parse(page.base ?? '', url)?.href;
  const base = declared && declared.length <= MAX_URL_CHARS ? declared : url;
  return {
    title: label(page.title ?? ''),
    text: page.pieces.join(''),
    links: webLinks(page.anchors, base),
  };
}

/** Collects text as the tags stream by, so no tree is built. */
class PageReader implements Partial<Handler> {
  title: string | undefined;
  base: string | undefined;
  readonly pieces: string[] = [];
  readonly anchors: Link[] = [];

  readonly #open: Scope[] = [];
  /** White space that is written only if more text follows. */
  #gap = '';

  onopentag(name: string, attributes: Record<string, string>): void {
    if (this.#open.length >= MAX_DEPTH) {
      throw new SkillError('CONTENT_UNSUPPORTED', `The page nests over ${MAX_DEPTH} tags deep.`, {
        suggestion: 'Fetch its HTML with http_get.',
      });
    }

    const parent = this.#open.at(-1);
    const scope: Scope = {
      unseen: parent?.unseen || UNSEEN.has(name) || 'hidden' in attributes,
      preformatted: parent?.preformatted || name === 'pre',
      // An SVG has titles too.
      isTitle: name === 'title' && this.title === undefined && !parent?.unseen,
      anchor: parent?.anchor,
    };
    this.#open.push(scope);

    if (name === 'base') this.base ??= attributes.href;
    if (scope.unseen) return;
    if (name === 'a' && attributes.href !== undefined && this.anchors.length < MAX_ANCHORS) {
      scope.anchor = { url: attributes.href, text: '' };
      this.anchors.push(scope.anchor);
    }
    if (BLOCKS.has(name)) this.#gap = '\n';
  }

  onclosetag(name: string): void {
    if (this.#open.pop()?.unseen) return;
    if (BLOCKS.has(name)) this.#gap = '\n';
    if (CELLS.has(name)) this.#gap = this.#gap === ' ' ? '\t' : `${this.#gap}\t`;
  }

  ontext(text: string): void {
    const scope = this.#open.at(-1);
    if (scope?.isTitle) this.title = (this.title ?? '') + text;
    if (scope?.unseen) return;

    if (scope?.preformatted) {
      this.#write(text.replaceAll('\r', ''));
      return;
    }
    const spaced = text.replace(/\s+/g, ' ');
    if (spaced.startsWith(' ')) this.#gap ||= ' ';
    this.#write(spaced.trim());
    if (spaced.endsWith(' ')) this.#gap ||= ' ';
  }

  #write(text: string): void {
    if (text === '') return;
    const piece = this.pieces.length > 0 ? this.#gap + text : text;
    this.#gap = '';
    this.pieces.push(piece);

    const anchor = this.#open.at(-1)?.anchor;
    if (anchor) anchor.text += piece;
  }
}

/** Each absolute http(s) target once, under its first text. Jumps within the page are left out. */
function webLinks(anchors: Link[], base: string): Link[] {
  const texts = new Map<string, string>();
  for (const anchor of anchors) {
    const href = anchor.url.startsWith('#') ? undefined : URL.parse(anchor.url, base)?.href;
    if (!href || !/^https?:/.test(href) || href.length > MAX_URL_CHARS) continue;
    if (!texts.get(href)) texts.set(href, label(anchor.text));
  }
  return [...texts].map(([url, text]) => ({ url, text }));
}

function label(text: string): string {
  return clip(text.replace(/\s+/g, ' ').trim(), MAX_LABEL_CHARS);
}
