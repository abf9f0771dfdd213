import type { ManifestSource } from '../../../contracts/manifest/manifest.js';
import type { Operation } from '../document/operations.js';
import { wordsIn } from './names.js';

type Flags = Pick<ManifestSource, 'read_only' | 'idempotent' | 'confirm'>;

/** What HTTP promises about each method. */
const BY_METHOD: Record<Operation['method'], Flags> = {
  GET: { read_only: true },
  HEAD: { read_only: true },
  OPTIONS: { read_only: true },
  TRACE: { read_only: true },
  QUERY: { read_only: true },
  PUT: { idempotent: true },
  DELETE: { idempotent: true, confirm: true },
  POST: {},
  PATCH: {},
};

const DELETING = ['delete', 'remove', 'destroy', 'purge', 'erase', 'revoke', 'uninstall'];

const saysDelete = (text = '') => wordsIn(text).some((it) => DELETING.includes(it));

/** The last part of a path that is not a variable, such as `chat.delete` or `#Action=DeleteQueue`. */
const actionIn = (path: string) =>
  path
    .replace(/\{[^}]*\}/g, '')
    .split('/')
    .findLast(Boolean);

/** Many APIs delete by POST, and some by GET, so the operation's words count beside its method. */
export function flagsOf({ method, path, id }: Operation): Flags {
  const { read_only, ...others } = BY_METHOD[method];

  // The id of a read often names the write that it is about, as `getDeleteStatus` does.
  const deletes = saysDelete(actionIn(path)) || (!read_only && saysDelete(id));
  return deletes ? { ...others, confirm: true } : BY_METHOD[method];
}
