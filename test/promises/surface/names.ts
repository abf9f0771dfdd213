import { Document, visit } from 'yaml';

/** Each entry is a name, a name with names below it, or a group of names that many lists share. */
export type Names = (string | Names | { [name: string]: Names })[];

export const named = (name: string, below: Names) => (below.length > 0 ? { [name]: below } : name);

/** "job(op id)" is the name "job", with the parameters "1 op" and "2 id" below it. */
function pathsOf(written: string, below: Names, above: string): string[] {
  const [name, parameters = ''] = written.split(/[()]/);
  const numbered = (parameters.match(/\S+/g) ?? []).map((it, at) => `${at + 1} ${it}`);

  return [above + name, ...pathsIn([numbered, below], `${above}${name} > `)];
}

/** One line for each name, such as "commands > call > --json". */
export const pathsIn = (names: Names, above = ''): string[] =>
  names.flatMap((entry) => {
    if (typeof entry === 'string') return pathsOf(entry, [], above);
    if (Array.isArray(entry)) return pathsIn(entry, above);

    return Object.entries(entry).flatMap(([name, below]) => pathsOf(name, below, above));
  });

/** Wraps these names as a group, in a list that has them all. */
export function grouped(names: Names, group: Names): Names {
  const wanted = new Set(group.map((it) => JSON.stringify(it)));
  const others = names.filter((it) => !wanted.has(JSON.stringify(it)));

  return names.length - others.length === wanted.size ? [group, ...others] : names;
}

/** A list that comes again is written as an alias of the first. */
export function toYaml(sections: Record<string, Names>, heading: string): string {
  const lists = new Map<string, Names>();

  const shared = JSON.parse(JSON.stringify(sections), (_key, value) => {
    if (!Array.isArray(value) || value.length < 4) return value;

    const text = JSON.stringify(value);
    if (!lists.has(text)) lists.set(text, value);
    return lists.get(text);
  });

  const document = new Document(shared);
  document.commentBefore = heading;

  // One line for each export, command and schema.
  visit(document, {
    Collection(_key, node, path) {
      node.flow = path.length > 4;
    },
  });
  nameAnchors(document);

  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

/** After the first words of their lists. Numbers would all shift when one is added. */
function nameAnchors(document: Document): void {
  const names = new Map<string, string>();

  visit(document, {
    Alias(_key, alias) {
      alias.source = names.get(alias.source) as string;
    },
    Seq(_key, list) {
      if (!list.anchor) return;

      let name = (String(list).match(/[a-z]\w+/g) as string[]).slice(0, 2).join('-');
      while ([...names.values()].includes(name)) name += '+';

      names.set(list.anchor, name);
      list.anchor = name;
    },
  });
}
