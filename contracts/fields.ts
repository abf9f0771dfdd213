import { type Static, Type } from '@sinclair/typebox';
import { MAX_TIMEOUT_MS } from './limits.js';
import { SKILL_NAME, SKILL_PATTERN, TOKEN } from './names.js';

// `x-expected` is what an error says in place of a pattern that would tell a reader little.

export const SkillName = Type.String({
  pattern: SKILL_NAME.source,
  maxLength: 128,
  'x-expected':
    'a name such as get_order or orders.get: at most 128 letters, digits, _ and -, each part starting with a letter',
});

export const SkillPattern = Type.String({
  pattern: SKILL_PATTERN.source,
  maxLength: 128,
  'x-expected': 'the name of a skill, or the start of one followed by *',
});

export const Token = Type.String({
  pattern: TOKEN.source,
  'x-expected': '1 to 64 letters, digits, _ or -',
});

const NUMBER = '(0|[1-9]\\d{0,14})';
const PRERELEASE_PART = `(${NUMBER}|\\d*[A-Za-z-][\\dA-Za-z-]*)`;

export const Version = Type.String({
  pattern: `^${NUMBER}\\.${NUMBER}\\.${NUMBER}(-${PRERELEASE_PART}(\\.${PRERELEASE_PART})*)?(\\+[\\dA-Za-z-]+(\\.[\\dA-Za-z-]+)*)?$`,
  maxLength: 64,
  'x-expected': 'a version with three numbers, such as "1.0.0"',
});

export const Code = Type.String({
  pattern: '^[A-Z][A-Z0-9_]{0,63}$',
  'x-expected': 'a code in capitals, such as ORDER_NOT_FOUND',
});

export const Text = Type.String({ pattern: '\\S', 'x-expected': 'some text' });
export const Time = Type.String({ format: 'date-time' });
export const AnyObject = Type.Unsafe<Record<string, unknown>>({ type: 'object' });

export const Label = Type.String({ minLength: 1, maxLength: 256 });

export const SentAt = Type.Record(Type.String(), Type.Number(), {
  maxProperties: 1000,
  description: "What each router's clock showed, at least, when this was sent.",
});
export type SentAt = Static<typeof SentAt>;

/** A user's number. Other numbers of a message are counts and times, which may be rounded. */
export const ExactNumber = Type.Number({ 'x-exact': true });

export const RequestId = Type.Union([Label, Type.Integer({ 'x-exact': true })]);

export const Milliseconds = Type.Integer({ minimum: 0 });

export const Timeout = Type.Integer({ minimum: 1, maximum: MAX_TIMEOUT_MS });

export const OneOf = <const Value extends string>(...values: Value[]) =>
  Type.Unsafe<Value>({ type: 'string', enum: values });

export const Closed = <Fields extends Parameters<typeof Type.Object>[0]>(fields: Fields) =>
  Type.Object(fields, { additionalProperties: false });
