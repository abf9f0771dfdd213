import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';

const require = createRequire(import.meta.url);
const ajv = formats(new Ajv2020({ keywords: ['x-expected'], strictTypes: false }));

/** Checks a message against the schema that the package publishes under this name. */
export const validator = (name: string) => ajv.compile(require(`skillmesh/schemas/${name}.json`));
