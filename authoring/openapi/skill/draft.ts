import type { Endpoint, Parameter } from '../../../contracts/manifest/endpoint.js';
import type { SchemaNode, SchemaReader } from './schema-reader.js';
import type { Variable } from './variable.js';

type Section = 'path' | 'query' | 'headers' | 'cookies';

/** The input and the endpoint of one skill, while its parameters and body are added. */
export class Draft {
  readonly input: SchemaNode = {
    keywords: { type: 'object' },
    properties: new Map(),
    required: [],
    // A misspelt parameter would otherwise be left out of the request in silence.
    additionalProperties: false,
    branches: [],
    isNullable: false,
    faults: [],
  };

  constructor(
    readonly reader: SchemaReader,
    readonly prefix: string,
    readonly endpoint: Partial<Endpoint>,
    readonly variables: Variable[],
  ) {}

  /** Returns the field's name, which is the document's unless that is taken or unfit for a placeholder. */
  addField(written: string, place: string, isRequired: boolean, node: SchemaNode): string {
    let name = written.replace(/[{}'\\\p{C}]|^__(?=proto__$)/gu, '_');
    while (this.input.properties.has(name)) name = `${place}_${name}`;

    this.input.properties.set(name, this.reader.schemaFor(node));
    if (isRequired) this.input.required.push(name);
    return name;
  }

  send(section: Section, name: string, value: string | Parameter): void {
    Object.assign(this.endpoint, { [section]: { ...this.endpoint[section], [name]: value } });
  }
}
