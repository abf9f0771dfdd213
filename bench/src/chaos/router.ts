/** The program of a router: the command line itself, less the stages that its first argument names. */
import { STAGES } from '../../../dist/router/pipeline/stages.js';

const without = process.argv.splice(2, 1).join().split(',');
STAGES.splice(0, STAGES.length, ...STAGES.filter(({ name }) => !without.includes(name)));

await import('../../../dist/cli/main.js');
