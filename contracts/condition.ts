import { Environment } from '@marcbachmann/cel-js';
import { messageOf } from './errors.js';

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

const cel = new Environment().registerVariable('input', 'map');

// JSON has one kind of number, which CEL takes for a double and would not multiply by `2`.
for (const [sign, calculate] of Object.entries(ARITHMETIC)) {
  const mixed = (a: number | bigint, b: number | bigint) => calculate(Number(a), Number(b));
  cel.registerOperator(`double ${sign} int: double`, mixed);
  cel.registerOperator(`int ${sign} double: double`, mixed);
}

/** What is wrong with a CEL condition on `input`, if anything. */
export function conditionFault(text: string): string | undefined {
  const { valid, type, error } = cel.check(text);

  if (!valid) return messageOf(error).split('\n')[0];
  return type === 'bool' || type === 'dyn' ? undefined : `it gives a ${type}`;
}

/** Gives undefined where it cannot tell, as when a field is missing. */
export function condition(text: string): (input: unknown) => boolean | undefined {
  const evaluate = cel.parse(text);

  return (input) => {
    try {
      const result: unknown = evaluate({ input });
      return typeof result === 'boolean' ? result : undefined;
    } catch {
      return undefined;
    }
  };
}
