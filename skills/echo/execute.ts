type Input = Record<string, unknown>;

export default async function execute(input: Input): Promise<Input> {
  return input;
}

export function dryRun(input: Input) {
  return { summary: 'Would return the input as it is.', fields: Object.keys(input) };
}
