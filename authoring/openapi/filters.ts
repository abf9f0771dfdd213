import { SetupError } from '../../contracts/errors.js';
import { didYouMean } from '../../contracts/names.js';
import type { Operation } from './document/operations.js';

export interface Filters {
  tag?: string[];
  /** Each is an operation's id, its route or its skill's name, and may have a `*` for any text. */
  operation?: string[];
}

function matcherOf(wanted: string): (label: string) => boolean {
  const parts = wanted.split('*').map((it) => it.replace(/\W/g, '\\$&'));
  const pattern = new RegExp(`^${parts.join('.*')}$`, 'is');
  return (label) => pattern.test(label);
}

/** The operations that any filter names, or all if there is none. Throws for one that names nothing. */
export function selected(names: Map<Operation, string>, filters: Filters): Set<Operation> {
  const operations = [...names.keys()];
  if (!filters.tag && !filters.operation) return new Set(operations);

  const labels = {
    tag: (it: Operation) => it.tags,
    operation: (it: Operation) => {
      const name = names.get(it) ?? '';
      return [it.id ?? it.route, it.route, name, name.slice(name.indexOf('.') + 1)];
    },
  };

  const matching = (kind: keyof Filters) =>
    (filters[kind] ?? []).flatMap((wanted) => {
      const matches = matcherOf(wanted);
      const found = operations.filter((it) => labels[kind](it).some(matches));
      if (found.length > 0) return found;

      const hint = didYouMean(wanted, new Set(operations.flatMap(labels[kind])));
      throw new SetupError(`The document has no ${kind} "${wanted}"${hint}.`);
    });
  return new Set([...matching('tag'), ...matching('operation')]);
}
