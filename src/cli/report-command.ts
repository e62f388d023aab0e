import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { readReportData } from '../app/report-data.ts';
import { RalphError, UsageError } from '../base/error.ts';
import { prepareStateFolder } from '../store/state-file.ts';
import { writeAtomic } from '../system/files.ts';
import { childEnv } from '../system/secrets.ts';
import { reportPage } from '../ui/report/page.ts';
import { here } from './arguments.ts';
import { example, say } from './output.ts';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };
const OPENER_WAIT_MS = 2000;

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('write one HTML page on what happened, and print its path')
    .option(
      '--since <when>',
      'a duration (2h), a time (22:00) or a label (default: the last 24 hours of work)',
    )
    .option('--output <file>', 'where to write it (default: .omk/state/report.html)')
    .option('--open', 'show it in your browser')
    .addHelpText('after', example('omk-ralph report --since 22:00'))
    .action(async ({ since, output, open }: { since?: string; output?: string; open?: boolean }) => {
      const place = here('existing');
      const file = output === undefined ? join(place.stateFolder, 'report.html') : resolve(output);
      if (statSync(file, { throwIfNoEntry: false })?.isFile() === false)
        throw new UsageError(`${file} is not a regular file. Give --output a name such as report.html.`);
      const page = reportPage(await readReportData(place, since));
      if (output === undefined) prepareStateFolder(place);
      writeAtomic(file, page);
      say(file);
      if (open) await openInBrowser(file);
    });
}

/** The opener may stay for as long as the browser does, so only one that fails at once is waited for. */
async function openInBrowser(file: string): Promise<void> {
  const opener = OPENERS[process.platform] ?? 'xdg-open';
  const child = spawn(opener, [file], { detached: true, stdio: 'ignore', env: childEnv() });
  const ending = once(child, 'exit', { signal: AbortSignal.timeout(OPENER_WAIT_MS) });
  const [code] = await ending.catch((error: Error) => [error.name === 'AbortError' ? 0 : 1]);
  child.unref();
  // Explorer exits 1 whatever happens.
  if (code !== 0 && opener !== 'explorer')
    throw new RalphError(`\`${opener}\` could not show the report. Open that file in a browser.`);
}
