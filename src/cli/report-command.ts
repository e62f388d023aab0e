import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { readReportData } from '../app/report-data.ts';
import { UsageError } from '../base/error.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { writeAtomic } from '../system/files.ts';
import { reportPage } from '../ui/report/page.ts';
import { here } from './arguments.ts';
import { example, say } from './output.ts';

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('write one HTML page on what happened, and print its path')
    .option(
      '--since <when>',
      'a duration (2h), a time (22:00) or a label (default: the last 24 hours of work)',
    )
    .option('--output <file>', 'where to write it (default: .omk/state/report.html)')
    .addHelpText('after', example('omk-ralph report --since 22:00'))
    .action(async ({ since, output }: { since?: string; output?: string }) => {
      const place = here('existing');
      const file = output === undefined ? join(place.stateFolder, 'report.html') : resolve(output);
      if (statSync(file, { throwIfNoEntry: false })?.isFile() === false)
        throw new UsageError(`${file} is not a regular file. Give --output a name such as report.html.`);
      const page = reportPage(await readReportData(place, since));
      if (output === undefined) prepareStateFolder(place);
      writeAtomic(file, page);
      say(file);
    });
}
