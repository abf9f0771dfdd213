import type { ASTNode } from '@marcbachmann/cel-js';
import { LOOPS } from './loops.js';

/** A variable, and the fields and items below it. */
export type Path = readonly string[];

/**
 * The path that each name stands for. It is undefined for a name that is not part of any variable.
 */
type Names = ReadonlyMap<string, Path | undefined>;

const QUICK_FUNCTIONS = ['has', 'size'];

export const nodesIn = (part: unknown): ASTNode[] =>
  [part].flat(2).filter((it): it is ASTNode => typeof it === 'object' && it !== null && 'op' in it);

/** In a path of `sourcesOf`, it stands for a key or an index that is computed. */
export const ANY_STEP = '*';

/** Undefined if a step is computed, unless `computed` is there to stand for it. */
export function pathOf(node: ASTNode, names: Names, computed?: string): Path | undefined {
  if (node.op === 'id') return names.get(node.args);
  if (node.op !== '.' && node.op !== '[]') return undefined;

  const [whole, part] = node.args;
  const step = typeof part === 'string' ? part : part.op === 'value' ? `${part.args}` : computed;
  const above = pathOf(whole, names, computed);
  return above && step !== undefined ? [...above, step] : undefined;
}

/** The path of a list's items. Index 0 stands for any item. */
function itemOf(list: ASTNode, names: Names): Path | undefined {
  if (list.op === 'rcall') {
    const [method, source, [name, ...body]] = list.args;
    const result = body.at(-1);

    if (method === 'filter') return itemOf(source, names);
    if (method === 'map' && name?.op === 'id' && result) {
      return pathOf(result, new Map(names).set(name.args, itemOf(source, names)));
    }
  }

  const path = pathOf(list, names);
  return path && [...path, '0'];
}

/**
 * Takes apart a loop or `cel.bind`, which defines a name for use in its body. Undefined for any
 * other node.
 */
function bindingOf(node: ASTNode, names: Names) {
  if (node.op !== 'rcall') return undefined;

  const [method, receiver, [name, ...rest]] = node.args;
  if (name?.op !== 'id' || (method !== 'bind' && !LOOPS.has(method))) return undefined;

  const [source = receiver, ...body] = method === 'bind' ? rest : [receiver, ...rest];
  const meaning = (method === 'bind' ? pathOf : itemOf)(source, names);
  return { source, body, meaning, inner: new Map(names).set(name.args, meaning) };
}

export function readsOf(node: ASTNode, names: Names): Path[] {
  const path = pathOf(node, names);
  if (path) return [path];

  const binding = bindingOf(node, names);
  if (!binding) return nodesIn(node.args).flatMap((it) => readsOf(it, names));

  // A read of the bare bound name is left out: it adds nothing to the source's reads, and in a loop
  // over a map it is a key, not an item.
  const { source, body, meaning, inner } = binding;
  const inBody = body.flatMap((it) => readsOf(it, inner)).filter((it) => it !== meaning);
  return [...readsOf(source, names), ...inBody];
}

/** Like `readsOf`, without what plainly only chooses the result: the test of `?:`, and a computed key. */
export function sourcesOf(node: ASTNode, names: Names): Path[] {
  const path = pathOf(node, names, ANY_STEP);
  if (path) return [path];

  if (node.op === '?:') return node.args.slice(1).flatMap((it) => sourcesOf(it, names));
  if (node.op === '+') return node.args.flatMap((it) => sourcesOf(it, names));
  return readsOf(node, names);
}

/** `'id' in input.order` gives `input.order.id`. */
export function pathsTestedWithIn(node: ASTNode, names: Names): Path[] {
  if (node.op === 'in' && node.args[0].op === 'value') {
    const [key, whole] = [node.args[0].args, pathOf(node.args[1], names)];
    if (whole && typeof key === 'string') return [[...whole, key]];
  }

  const binding = bindingOf(node, names);
  if (!binding) return nodesIn(node.args).flatMap((it) => pathsTestedWithIn(it, names));

  const { source, body, inner } = binding;
  return [
    ...pathsTestedWithIn(source, names),
    ...body.flatMap((it) => pathsTestedWithIn(it, inner)),
  ];
}

/**
 * An upper bound on how many times an expression goes over the values that it reads. Infinity if it
 * has a loop or a costly function.
 */
export function passesOf(node: ASTNode): number {
  const isCall = node.op === 'call' || node.op === 'rcall';
  if (isCall && !QUICK_FUNCTIONS.includes(node.args[0])) return Infinity;

  return nodesIn(node.args).reduce((sum, it) => sum + passesOf(it), 1);
}
