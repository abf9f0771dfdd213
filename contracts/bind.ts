import type { Manifest } from './manifest.js';
import { listIn, propertiesOf, type Schema } from './schema/walk.js';

/** The input schema without the fields that the router fills. It is all that a model may be shown. */
export function inputSchemaForCallers({
  input_schema,
  bind,
}: Pick<Manifest, 'input_schema' | 'bind'>): Schema {
  if (!bind) return input_schema;

  const isCallers = (field: unknown) => !Object.hasOwn(bind, `${field}`);
  const fields = Object.entries(propertiesOf(input_schema)).filter(([name]) => isCallers(name));

  return {
    ...input_schema,
    properties: Object.fromEntries(fields),
    required: listIn(input_schema.required).filter(isCallers),
  };
}
