import { mayBeSlow, tooSlow } from '../../contracts/cel/expression.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { callerOf } from '../../contracts/messages/user.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { limited } from '../../contracts/time-limit.js';
import { expressionsIn, parseTemplate, render } from '../../contracts/workflow/template.js';
import { canonicalJson, isObject, type JsonObject } from '../../util/json.js';
import { JsonValue } from '../../util/json-value.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { Mask, textsIn } from '../secrets/mask.js';
import { type VersionsNeed, withUserValues } from '../secrets/user-values.js';
import { readUser } from './reading.js';
import { userKeysOf } from './reads.js';
import type { ZoneServices } from './snapshot.js';

function whereMissing(error: unknown, { request, user }: Call): string {
  if (!user && messageOf(error).includes('caller.user')) return 'without on_behalf_of';
  return request.session_id ? "in the session's user zone" : 'without a session_id';
}

/**
 * Fills the bound fields from the user zone or from the caller's identity, whatever the input says.
 * Later features see them as part of the input, so keys, approvals and the cache depend on them too.
 */
export const bind = {
  name: 'bind',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }, needs: ZoneServices & VersionsNeed): Phases | undefined {
    if (!manifest.bind) return undefined;

    const bindings = Object.entries(manifest.bind).map(([field, text]) => ({
      field,
      text,
      template: parseTemplate(text),
      // Were an optional field just left out, a filter by user would become no filter.
      hasDefault: valueAt(manifest.input_schema, ['properties', field, 'default']) !== undefined,
    }));

    function fill(input: JsonObject, user: JsonObject, call: Call): undefined {
      const scope = { user, caller: callerOf(call) };

      for (const { field, text, template, hasDefault } of bindings) {
        const value = render(template, scope);
        if (value === undefined && !hasDefault) throw new Error(`${text} has no value`);

        if (Object.hasOwn(input, field) && canonicalJson(input[field]) !== canonicalJson(value)) {
          const message = `${field} is filled by the mesh, so the value in the input was not used.`;
          call.history.warnings.push({ code: 'INPUT_IGNORED', message });
        }
        if (value === undefined) delete input[field];
        else input[field] = value;
      }
    }

    const expressions = bindings.flatMap(({ template }) => expressionsIn(template));
    const paths = expressions.flatMap(({ reads }) => reads);
    const fillInTime = mayBeSlow(expressions) ? limited(fill, tooSlow) : fill;

    return {
      // A job was bound when it was accepted, and may outlive its session.
      appliesTo: (call) => !call.job || call.parent,

      async admit(call) {
        if (!isObject(call.sent.value)) return undefined;

        const input = { ...call.sent.value };
        const user = await readUser(call, userKeysOf(manifest).bound, needs);
        if (!user.ok) return user;

        const taken = paths.map((path) => valueAt({ user: user.data }, path));

        try {
          const refusal = fillInTime(input, user.data, call);
          if (refusal) return refusal;
        } catch (error) {
          // An expression's error may quote the value that it could not use.
          const cause = new Mask(textsIn(taken)).text(messageOf(error));
          return failure('CONTEXT_MISSING', `${cause} ${whereMissing(error, call)}.`);
        }

        const bound = callWith(call, { sent: new JsonValue(input), input });
        return withUserValues(bound, { manifest, user: user.data, taken }, needs);
      },
    };
  },
} satisfies Feature;
