import type { Path } from '../cel/expression.js';
import { Caller } from '../messages/user.js';
import { didYouMean } from '../names.js';
import { listIn, propertiesOf, type Schema } from '../schema/walk.js';
import { expressionsIn, parseTemplate, templateFaults } from '../workflow/template.js';
import type { Manifest } from './manifest.js';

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

export const asCallersSee = (manifest: Manifest): Manifest => ({
  ...manifest,
  input_schema: inputSchemaForCallers(manifest),
  bind: undefined,
});

/** The fields of the input that `bind` fills from the user zone, and not just from who is calling. */
export const userFieldsOf = ({ bind = {} }: Manifest): string[] =>
  Object.keys(bind).filter((field) =>
    expressionsIn(parseTemplate(bind[field])).some(({ reads }) =>
      reads.some(([zone]) => zone === 'user'),
    ),
  );

const isBindable = ([variable, key = '']: Path) =>
  variable === 'caller' ? Object.hasOwn(Caller.properties, key) : variable === 'user' && key !== '';

export function bindFaults({ input_schema, bind = {} }: Manifest): string[] {
  const declared = propertiesOf(input_schema);

  return Object.entries(bind).flatMap(([field, text]) => {
    if (!Object.hasOwn(declared, field)) {
      const hint = didYouMean(field, Object.keys(declared));
      return `bind.${field}: input_schema.properties has no such field${hint}`;
    }

    const unsound = templateFaults(`bind.${field}`, text);
    if (unsound.length > 0) return unsound;

    const reads = expressionsIn(parseTemplate(text)).flatMap((it) => it.reads);
    return reads.length > 0 && reads.every(isBindable)
      ? []
      : `bind.${field}: expected a key of the user zone, such as "{{user.id}}", or caller.user, caller.groups or caller.agent`;
  });
}
