import { type Static, Type } from '@sinclair/typebox';
import { Closed, Label, OneOf, SkillName, SkillPattern, Token } from '../fields.js';
import { AuditLevel } from '../messages/audit-level.js';

const MOST_POLICIES = 200;

const MaskRule = Type.Union([
  OneOf('email', 'card', 'key'),
  Closed({ pattern: Type.String({ minLength: 1, maxLength: 500 }) }),
]);
export type MaskRule = Static<typeof MaskRule>;

// An empty list could mean every skill or none, so it is refused.
const SkillPatterns = Type.Array(SkillPattern, { minItems: 1, maxItems: 1000 });

const optional = Type.Partial(
  Closed({
    skills: SkillPatterns,
    tags: Type.Array(Label, { minItems: 1, maxItems: 1000 }),
    except: SkillPatterns,
    when: Type.String({
      minLength: 1,
      maxLength: 4000,
      description: 'CEL, over input, caller and now.',
    }),

    deny: Type.Union([Type.Literal(true), Type.String({ minLength: 1, maxLength: 1000 })]),
    confirm: Type.Literal(true),
    mask: Type.Array(MaskRule, { minItems: 1, maxItems: 20 }),
    before: SkillName,
    after: SkillName,
    audit: AuditLevel,

    owner: Token,
  }),
);

/** A rule in `mesh.yaml` that holds for every call of the skills that it covers. */
export const Policy = Closed({ name: Token, ...optional.properties });
export type Policy = Static<typeof Policy>;

export const PolicyList = Type.Array(Policy, { maxItems: MOST_POLICIES });

export const ACTIONS = ['deny', 'confirm', 'mask', 'before', 'after', 'audit'] as const;

export const actionsOf = (policy: Policy) => ACTIONS.filter((it) => policy[it] !== undefined);

/** What a dry run says of a policy that applies to its call. */
export const ApplyingPolicy = Type.Object({ name: Token, actions: Type.Array(Type.String()) });
export type ApplyingPolicy = Static<typeof ApplyingPolicy>;
