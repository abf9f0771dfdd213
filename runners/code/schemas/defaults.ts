import { eachSchema, pointerSteps, type Schema, valueAt } from '../../../contracts/schema/walk.js';
import { isSameValue } from '../../../util/json.js';

/** Some 13 months, so that the year, month, day, weekday and time all differ. */
const SHIFT_MS = 34_654_321_987;

/** `work` must be synchronous, so that no other code sees the wrong clock. */
function atAnotherTime<Result>(work: () => Result): Result {
  const RealDate = Date;
  const now = () => RealDate.now() + SHIFT_MS;

  globalThis.Date = new Proxy(RealDate, {
    construct: (_, given) => Reflect.construct(RealDate, given.length > 0 ? given : [now()]),
    get: (_, key) => (key === 'now' ? now : Reflect.get(RealDate, key)),
  });
  try {
    return work();
  } finally {
    globalThis.Date = RealDate;
  }
}

/**
 * A default may be a function, for a new id or today's date. A library writes down one result of it
 * as if it were a constant, and a router would give that to every call. zod does not tell the two
 * apart, so the schema is written twice, and a default that differs is left for the library to apply.
 */
export function withConstantDefaults(convert: () => Schema): Schema {
  const schema = convert();
  const again = atAnotherTime(convert);

  eachSchema(schema, (part, pointer) => {
    const other = valueAt(again, [...pointerSteps(pointer), 'default']);
    if (!isSameValue(part.default, other)) delete part.default;
  });
  return schema;
}
