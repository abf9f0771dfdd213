export type Message = { id: number; tags: string[]; text: string };

export const MESSAGE_BYTES = 200;

export const MESSAGE_SCHEMA = {
  type: 'object',
  required: ['id', 'tags', 'text'],
  additionalProperties: false,
  properties: {
    id: { type: 'integer', minimum: 0 },
    tags: { type: 'array', maxItems: 10, items: { type: 'string', pattern: '^[a-z]+$' } },
    text: { type: 'string', minLength: 1, maxLength: 1000 },
  },
} as const;

/** Ids count up from here, so that they all have the same length. */
let id = 1_000_000_000;

const tags = ['bench', 'echo'];
const text = 'x'.repeat(MESSAGE_BYTES - JSON.stringify({ id, tags, text: '' }).length);

/** No two are alike, so an answer that reaches the wrong call is noticed. */
export const nextMessage = (): Message => ({ id: id++, tags, text });

/** By hand, since a general deep comparison would be a visible share of the cheapest call. */
export function isEcho(answer: unknown, sent: Message): boolean {
  const echo = answer as Partial<Message> | null | undefined;

  return (
    echo?.id === sent.id &&
    echo.text === sent.text &&
    echo.tags?.length === sent.tags.length &&
    echo.tags.every((tag, index) => tag === sent.tags[index])
  );
}
