import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import { Mask } from './mask.js';

/** Secrets as plain JSON, in which a job or a run stores them. */
export interface SecretTexts {
  /** What was taken from the user zone. No message may quote it. */
  values: string[];
  /** Those of the values that reach a sensitive field. Not even an output or an approver shows them. */
  sensitive: string[];
}

/** The values from the user zone that a call, or one above it, has been given. */
export class Secrets {
  readonly values: ReadonlySet<string>;
  readonly sensitive: ReadonlySet<string>;
  #all: Mask | undefined;
  #marked: Mask | undefined;

  constructor({ values, sensitive }: SecretTexts) {
    this.values = new Set([...sensitive, ...values]);
    this.sensitive = new Set(sensitive);
  }

  /** Hides every value. It is made on first use, which for most calls that succeed is never. */
  get all(): Mask {
    this.#all ??= new Mask(this.values);
    return this.#all;
  }

  /** Hides the sensitive values. Undefined if there are none. */
  get marked(): Mask | undefined {
    if (this.sensitive.size > 0) this.#marked ??= new Mask(this.sensitive);
    return this.#marked;
  }

  /** Hides every value but these, which the reader knows already. It hides the sensitive ones even so. */
  allBut(known: ReadonlySet<string>): Mask {
    const hidden = [...this.values].filter((it) => this.sensitive.has(it) || !known.has(it));
    return hidden.length === this.values.size ? this.all : new Mask(hidden);
  }

  get texts(): SecretTexts {
    const values = [...this.values].filter((it) => !this.sensitive.has(it));
    return { values, sensitive: [...this.sensitive] };
  }
}

const SECRETS = new Attachment<Secrets>();

/** A nested call, a step or a fallback may have been handed any secret of the calls above it. */
export const secretsOf = (call: Call | undefined): Secrets | undefined =>
  call && (SECRETS.of(call) ?? secretsOf(call.parent));

/** Those of these secrets that the call does not have yet. Undefined if it has them all. */
export function newTo(call: Call | undefined, more: Partial<SecretTexts> = {}) {
  const known = secretsOf(call);
  const values = more.values?.filter((it) => !known?.values.has(it)) ?? [];
  const sensitive = more.sensitive?.filter((it) => !known?.sensitive.has(it)) ?? [];

  return values.length + sensitive.length > 0 ? { values, sensitive } : undefined;
}

/** A copy of the call that has these secrets too, or the call itself if none of them is new. */
export function withSecrets(call: Call, more?: Partial<SecretTexts>): Call {
  const [known, added] = [secretsOf(call), newTo(call, more)];
  if (!added) return call;

  const all = {
    values: [...(known?.values ?? []), ...added.values],
    sensitive: [...(known?.sensitive ?? []), ...added.sensitive],
  };
  return SECRETS.attach(call, new Secrets(all));
}
