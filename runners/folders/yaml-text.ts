import {
  type Document,
  type ErrorCode,
  isMap,
  isScalar,
  LineCounter,
  type Node,
  parseDocument,
  type SchemaOptions,
  type ToJSOptions,
  visit,
} from 'yaml';
import { readDecimal } from '../../util/decimal-text.js';
import { isLong, readNumber } from '../../util/numbers.js';
import { causeOf } from './text-file.js';

type Options = Pick<SchemaOptions, 'schema'> & Pick<ToJSOptions, 'maxAliasCount' | 'reviver'>;

/** Errors for which the parser's own message is clear enough. */
const SELF_EXPLANATORY: ErrorCode[] = ['DUPLICATE_KEY', 'MULTIPLE_DOCS', 'TAB_AS_INDENT'];

const IN_JSON = 'a comment, or a missing quote or comma';
const IN_YAML =
  'a text with ": " that needs quotes, a leading ! without them, wrong indentation, a no-break space or a code fence';

/**
 * Throws for text that is valid YAML but, for want of quotes, does not mean what its writer
 * intended.
 */
function refuseMissingQuotes(document: Document, text: string, lines: LineCounter): void {
  function refuse({ range }: Node, cause: string): never {
    throw new Error(`${cause} (line ${lines.linePos(range?.[0] ?? 0).line})`);
  }

  visit(document, {
    Map(_, map) {
      const bare = map.flow ? map.items.find(({ value }) => value === null)?.key : undefined;

      // `{{input.id}}` is a map whose key is a map.
      if (isMap(bare) && bare.range) {
        const placeholder = `{${text.slice(bare.range[0], bare.range[1])}}`;
        refuse(bare, `a placeholder needs quotes around it: "${placeholder}"`);
      }
      // `{description: Short, and clear}` has a key "and clear".
      if (isScalar(bare))
        refuse(
          bare,
          'within { }, a text with a comma needs quotes, and a key needs ": " and a value',
        );
    },

    Scalar(_, scalar) {
      // `! input.safe` is a tag and the opposite condition. Only YAML's own tags, such as `!!str`, are meant.
      if (scalar.tag?.startsWith('!')) refuse(scalar, 'a text that starts with ! needs quotes');

      // `Where is order #12?` ends at "order".
      const isProse = scalar.type === 'PLAIN' && scalar.source?.includes(' ');
      const end = scalar.range?.[1] ?? 0;

      if (isProse && /^ #[^\s#]/.test(text.slice(end, end + 3))) {
        refuse(scalar, 'a text with " #" needs quotes, and a comment needs a space after its #');
      }
    },
  });
}

/** The parser gives every integer as a bigint, and rounds any other number. */
export function keepDigits(document: Document): void {
  visit(document, {
    Scalar(role, scalar) {
      const { value, source = '' } = scalar;

      if (typeof value === 'bigint') scalar.value = readNumber(`${value}`);
      if (typeof value === 'number') scalar.value = readDecimal(source) ?? value;
      if (role === 'key' && isLong(scalar.value)) scalar.value = `${scalar.value}`;
    },
  });
}

/** Reads a file that a person wrote, as YAML or the JSON within it. Throws with the line and the cause. */
export function parseYaml(written: string, { schema = 'core', ...reading }: Options = {}): unknown {
  const text = written.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    schema,
    lineCounter,
    merge: true,
    intAsBigInt: true,
    logLevel: 'error',
  });

  const [error] = document.errors;
  if (error && SELF_EXPLANATORY.includes(error.code)) throw new Error(causeOf(error));
  if (error) {
    const [format, causes] = schema === 'json' ? ['plain JSON', IN_JSON] : ['YAML', IN_YAML];
    throw new Error(`it is not ${format} at line ${error.linePos?.[0].line}; look for ${causes}`);
  }

  refuseMissingQuotes(document, text, lineCounter);
  keepDigits(document);
  return document.toJS(reading);
}
