import { type Command, Option } from 'commander';
import { skillName } from '../flags/values.js';
import { type JsonFlag, note, print, printJson } from '../output/output.js';

interface Flags extends JsonFlag {
  dir: string;
  file?: boolean;
  zod?: boolean;
  js?: boolean;
  python?: boolean;
}

export function create(program: Command): void {
  program
    .command('new')
    .description('write a skill that works, to start from')
    .argument('<name>', 'a verb and a noun, such as get_order', skillName)
    .option('--dir <dir>', 'where to put it', 'skills')
    .option('--file', 'as one file that can hold many skills, rather than a folder')
    .option('--zod', 'as such a file, with zod schemas')
    .option('--js', 'in JavaScript rather than TypeScript')
    .addOption(new Option('--python', 'in Python').conflicts(['js', 'zod']))
    .option('--json', 'print the files as JSON')
    .action(run);
}

async function run(name: string, flags: Flags): Promise<void> {
  const { hasZod, scaffold, scaffoldFile } = await import('../../authoring/new/scaffold.js');
  const language = (flags.python && 'python') || (flags.js && 'javascript') || 'typescript';
  const files =
    flags.file || flags.zod
      ? await scaffoldFile(name, flags.dir, language, flags.zod ? 'zod' : 'json')
      : await scaffold(name, flags.dir, language);

  if (flags.json) return void printJson({ name, files });

  print(files.join('\n'));
  if (flags.zod && !hasZod(flags.dir)) note('\nIt imports zod, so first run: npm install zod');
  if (flags.python && flags.file)
    note('\nIt needs pydantic 2 and docstring-parser, in a .venv here or in python3.');
  note(`\nWith "npx skillmesh dev${flags.dir === 'skills' ? '' : ` ${flags.dir}`}" running, try:`);
  note(`  npx skillmesh call ${name} '{"name": "Ada"}'`);
}
