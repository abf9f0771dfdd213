import { condition, expression } from '../../contracts/cel/expression.js';
import { guardView, withServiceDefaults } from '../../contracts/input/guard-view.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';

type Test = (input: unknown) => boolean;

const tests = new WeakMap<Manifest, Test>();

/** A condition that cannot be decided asks a person. */
function testOf(text: string, manifest: Manifest): Test {
  const holds = condition(text);
  const { reads, sought } = expression(text);
  const fields = [...reads, ...sought].map((path) => path.slice(1));

  return (input) => {
    const filled = withServiceDefaults(manifest, input);
    const { completed, doubts } = guardView(manifest, input, fields);
    if (doubts.length > 0 || holds({ input: filled }) !== false) return true;

    // `has` may answer differently before the defaults, or with an object from a factory.
    return [input, completed].some((other) => other !== filled && holds({ input: other }));
  };
}

export function needsApproval(manifest: Manifest, input: unknown): boolean {
  const { confirm = false } = manifest;
  if (typeof confirm === 'boolean') return confirm;

  const test = tests.get(manifest) ?? testOf(confirm, manifest);
  tests.set(manifest, test);
  return test(input);
}
