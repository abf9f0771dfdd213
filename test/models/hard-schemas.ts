const text = { type: 'string' };

/** Each level names the one below twice, so that writing it all out would take 2⁴⁰ parts. */
const doubling = Object.fromEntries(
  Array.from({ length: 40 }, (_, level) => {
    const below = level === 0 ? text : { $ref: `#/$defs/level${level - 1}` };
    return [`level${level}`, { type: 'object', properties: { left: below, right: below } }];
  }),
);

/** Schemas that a mesh takes and some provider refuses, each with inputs that it accepts. */
export const HARD_SCHEMAS: Record<string, [schema: object, ...valid: object[]]> = {
  no_fields: [{}, {}, { anything: 1 }],
  root_union: [
    {
      oneOf: [
        { properties: { by: { const: 'id' }, id: { type: 'integer' } }, required: ['by', 'id'] },
        { properties: { by: { const: 'mail' }, mail: text }, required: ['by', 'mail'] },
      ],
    },
    { by: 'id', id: 1 },
    { by: 'mail', mail: 'a' },
  ],
  root_parts: [
    {
      allOf: [{ $ref: '#/$defs/paged' }, { properties: { q: text }, required: ['q'] }],
      $defs: { paged: { properties: { page: { type: 'integer' } }, required: ['page'] } },
    },
    { q: 'a', page: 1 },
  ],
  undeclared: [{ required: ['id'] }, { id: 1 }],
  tree: [
    { properties: { name: text, children: { type: 'array', items: { $ref: '#' } } } },
    { children: [{ children: [{ name: 'leaf' }] }] },
  ],
  doubling: [{ properties: { top: { $ref: '#/$defs/level39' } }, $defs: doubling }, { top: {} }],
  tuples: [
    {
      $schema: 'http://json-schema.org/draft-07/schema#',
      properties: {
        pair: { type: 'array', items: [text, { type: 'number' }], maxItems: 2 },
        longer: { type: 'array', items: [text] },
        bare: { type: ['array', 'null'] },
      },
    },
    { pair: ['a', 1], bare: [{}], longer: ['a', 1] },
    { bare: null },
  ],
  keyed: [
    {
      properties: {
        any: true,
        never: false,
        word: { ...text, pattern: '^\\p{L}+$', nullable: true },
      },
      patternProperties: { '^x_': text },
      additionalProperties: false,
    },
    { any: [1], x_a: 'b', word: null },
  ],
  keyword_names: [
    { properties: { title: text, $schema: text, 'x-id': text }, required: ['title'] },
    { title: 'a' },
  ],
  [`a.${'very_long_'.repeat(12)}name`]: [{}, {}],
};
