import { type Command, InvalidArgumentError } from 'commander';
import type { ImportOptions } from '../../authoring/openapi/import.js';
import { httpBaseUrl, withoutEndSlash } from '../../util/urls.js';
import { repeated, several } from '../flags/values.js';
import { type JsonFlag, note, print, printJson } from '../output/output.js';
import { FAILED } from '../process/exit.js';

function baseUrl(text: string): string {
  const url = httpBaseUrl(text);
  if (url) return withoutEndSlash(url.href);

  throw new InvalidArgumentError(
    'Expected a URL such as https://api.example.com/v1, with no login, query or fragment.',
  );
}

function prefix(text: string): string {
  if (/^[A-Za-z][\w-]{0,31}$/.test(text)) return text;
  throw new InvalidArgumentError('Expected a letter, and then up to 31 letters, digits, _ or -.');
}

export function importSkills(program: Command): void {
  program
    .command('import')
    .description('write skills from the description of an API')
    .command('openapi')
    .description('write a skill folder for each operation, or update them and keep your edits')
    .argument('<file>', 'a Swagger 2.0 or OpenAPI 3 document, in JSON or YAML')
    .requiredOption('--out <dir>', 'where to put the folders')
    .option('--base-url <url>', "in place of the document's servers, with their path", baseUrl)
    .option('--tag <tag>', 'the operations with this tag; can be repeated', repeated)
    .option(
      '--operation <id>',
      'this operation, by id, route or skill name; can be repeated',
      repeated,
    )
    .option(
      '--prefix <name>',
      "what the skills' names start with (default: from the title)",
      prefix,
    )
    .option('--auth <scheme>', 'the security scheme to use where there is a choice', several)
    .option('--restore', 'write the skills again whose folders you have deleted')
    .option('--dry-run', 'say what would change, and write nothing')
    .option('--json', 'print the report as JSON')
    .action(run);
}

async function run(file: string, flags: ImportOptions & JsonFlag): Promise<void> {
  const { importOpenApi } = await import('../../authoring/openapi/import.js');
  const { importText, nextSteps } = await import('../reports/import-text.js');

  const report = await importOpenApi(file, flags);
  const ok = !report.skills.some(({ status }) => status === 'failed' || status === 'conflict');

  if (!ok) process.exitCode = FAILED;
  if (flags.json) return void printJson({ ok, ...report });

  print(importText(report));
  note(
    flags.dryRun ? '\nThis was a dry run, and nothing was written.' : nextSteps(report, flags.out),
  );
}
