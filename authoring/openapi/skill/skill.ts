import { messageOf } from '../../../contracts/errors.js';
import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import type { ManifestSource } from '../../../contracts/manifest/manifest.js';
import { clip } from '../../../util/text.js';
import type { ApiDocument } from '../document/document.js';
import { type Operation, requestOf, successesOf } from '../document/operations.js';
import { isTrue, textIn } from '../document/values.js';
import { MARK } from '../mark.js';
import { addBody } from './body.js';
import { Draft } from './draft.js';
import { flagsOf } from './flags.js';
import { mediaIn } from './media-types.js';
import { wordsOfOperation } from './names.js';
import { addParameters, pathTemplate } from './parameters.js';
import { SchemaReader } from './schema-reader.js';
import { type WrittenSchema, writeSchema } from './schema-writer.js';
import { hasHeader, Security } from './security.js';
import { serverVariables } from './servers.js';
import { literal, sentences, shortened } from './text.js';
import { referenceTo, type Variable } from './variable.js';

const DESCRIPTION_LENGTH = 1000;
const TIMEOUT_MS = 30_000;

const ENDPOINT_ORDER: (keyof Endpoint)[] = [
  'method',
  'url',
  'path',
  'query',
  'headers',
  'cookies',
  'basic_auth',
  'body',
  'body_format',
  'encoding',
  'response_format',
];

export interface Settings {
  prefix: string;
  baseUrl?: string;
  auth?: string[];
}

export interface ImportedSkill {
  manifest: ManifestSource;
  variables: Variable[];
  /** What the skill lacks of its operation. */
  warnings: string[];
}

function descriptionOf(operation: Operation): string {
  const { summary, description, deprecated } = operation.written;
  const [short, long] = [textIn(summary), textIn(description)];
  const repeats = short && long?.toLowerCase().startsWith(short.toLowerCase().replace(/\.$/, ''));

  const words = wordsOfOperation(operation)
    .join(' ')
    .replace(/^./, (it) => it.toUpperCase());
  const text = sentences(!repeats && short, long) ?? `${words} (${operation.route}).`;
  return shortened(isTrue(deprecated) ? `Deprecated. ${text}` : text, DESCRIPTION_LENGTH);
}

/** Slack lists its bearer token as a required field too, which no model should have to fill. */
function spareToken({ input, endpoint, reader }: Draft): void {
  const field = reader.read(input.properties.get('token'));
  const isOwnToken = /^(authentication|authorization|auth) token/i.test(
    `${field.keywords.description}`,
  );
  if (!isOwnToken || !endpoint.headers?.Authorization || endpoint.url?.includes('input.token'))
    return;

  const description = 'Leave it out, since the skill sends its own token.';
  input.properties.set('token', { type: 'string', description, writeOnly: true });
  input.required = input.required.filter((it) => it !== 'token');
}

/** Makes the skills of one document. */
export class SkillMaker {
  readonly #reader: SchemaReader;
  readonly #security: Security;
  readonly #serverOf: (operation: Operation) => Variable;

  constructor(
    private readonly document: ApiDocument,
    operations: Operation[],
    private readonly settings: Settings,
  ) {
    this.#reader = new SchemaReader(document);
    this.#security = new Security(document, operations, settings.prefix, settings.auth);
    this.#serverOf = serverVariables(settings.prefix, operations, settings.baseUrl);
  }

  /** Throws if the document does not say what request to send. */
  make(name: string, operation: Operation): ImportedSkill {
    const { method, path, tags } = operation;
    const { prefix } = this.settings;
    const { parameters, body } = requestOf(this.document, operation);
    const server = this.#serverOf(operation);
    const { endpoint, variables, fault } = this.#security.of(operation);

    // Whatever a service answers is passed on, even if the document promises JSON.
    const start = { ...endpoint, method, response_format: 'auto' as const };
    const draft = new Draft(this.#reader, prefix, start, [server, ...variables]);

    draft.endpoint.url = referenceTo(server) + pathTemplate(draft, path, parameters);
    addParameters(draft, parameters);
    addBody(draft, body);
    spareToken(draft);

    const input = writeSchema(this.#reader, draft.input, 'input');
    const output = this.#outputOf(operation, draft);

    const manifest = {
      name,
      version: '1.0.0',
      description: descriptionOf(operation),
      tags: [...new Set([prefix, ...tags.map((it) => clip(it, 200))])].slice(0, 32),
      ...flagsOf(operation),
      timeout_ms: TIMEOUT_MS,
      endpoint: Object.fromEntries(
        ENDPOINT_ORDER.filter((it) => it in draft.endpoint).map((it) => [it, draft.endpoint[it]]),
      ) as Endpoint,
      external_schemas: true,
      input_schema: input.schema,
      ...(output.schema && { output_schema: output.schema }),
      [MARK]: name,
    };

    const unchecked = [...new Set([...input.faults, ...(output.faults ?? [])])];
    const warnings = [
      ...(fault ? [fault] : []),
      ...unchecked.map((it) => `${it}, so that part of a schema takes any value`),
    ];
    return { manifest, variables: draft.variables, warnings };
  }

  /** Also asks for a media type that the operation has, if that is not plain JSON. */
  #outputOf(operation: Operation, draft: Draft): Partial<WrittenSchema> {
    let responses: ReturnType<typeof successesOf>;
    try {
      responses = successesOf(this.document, operation);
    } catch (error) {
      return { faults: [messageOf(error)] };
    }

    const media = responses.flatMap((it) => mediaIn(it).slice(0, 1));
    const types = [...new Set(media.flatMap((it) => it.type ?? []))];
    if (types.some((it) => it !== 'application/json') && !hasHeader(draft.endpoint, 'accept')) {
      draft.send('headers', 'Accept', literal(types.join(', ')));
    }

    const nodes = media.map((it) => this.#reader.read(it.schema));
    const isJson = media.every((it) => it.format === 'json' && it.schema);
    if (!isJson || media.length === 0 || nodes.some((it) => it.keywords.format === 'binary'))
      return {};

    // A response with no body is `null`.
    const union = {
      anyOf: media.map((it) => it.schema),
      nullable: media.length < responses.length,
    };
    const [only, other] = new Set(nodes);
    const root = only && !other && !union.nullable ? only : this.#reader.read(union);

    const { schema, faults } = writeSchema(this.#reader, root, 'output');
    if (Object.keys(schema).length === 0) return { faults };

    // A manifest reads `items` alone as a field of that name.
    return { faults, schema: schema.items ? { type: 'array', ...schema } : schema };
  }
}
