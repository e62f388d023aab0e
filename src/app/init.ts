import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { minutesToMilliseconds } from 'date-fns/minutesToMilliseconds';
import guardrails from '../../prompts/init/guardrails.md';
import { withShortLists } from '../base/json-layout.ts';
import { GUARDRAILS_PATH, PRETTIER_PATH, SETTINGS_PATH } from '../base/paths.ts';
import { listSome, plural } from '../base/text.ts';
import { type CheckRun, quoted } from '../loop/check-run.ts';
import { whyUnusable } from '../loop/checks.ts';
import { commandRunner } from '../proof/run-command.ts';
import type { Place } from '../store/place.ts';
import { trustCommands } from '../store/trust-file.ts';
import { toJson, writeAtomic } from '../system/files.ts';
import { EMPTY_BACKLOG, usualBacklog } from './backlog-file.ts';
import { detectSettings, usesTool } from './detect.ts';

/** Prettier takes its ignore file from the root alone, which is the user's. Its settings it takes from any folder. */
const PRETTIER_SKIPS_FOLDER = `# Has Prettier pass over this folder: it skips YAML that does not ask to be formatted.
parser: yaml
requirePragma: true
`;

const TRIAL_MS = minutesToMilliseconds(3);

/** Writes the files that are missing, and tries the checks that it has chosen. It has a line to `say` for each. */
export async function init(place: Place, say: (line: string) => void): Promise<void> {
  const { project } = place;
  const settings = await detectSettings(project);
  const files = {
    [SETTINGS_PATH]: withShortLists(toJson(settings)),
    [GUARDRAILS_PATH]: guardrails,
    ...(usesTool(project, 'prettier') && { [PRETTIER_PATH]: PRETTIER_SKIPS_FOLDER }),
    [usualBacklog(place)]: EMPTY_BACKLOG,
  };
  const hasSettings = existsSync(join(project, SETTINGS_PATH));
  const checks = settings.verify?.join(', ') || 'none were found; add yours to "verify"';
  const commits = settings.commit_message ? `; commits: "${settings.commit_message}"` : '';
  for (const [path, text] of Object.entries(files)) {
    const isKept = existsSync(join(project, path));
    if (!isKept) writeAtomic(join(project, path), text);
    say(
      isKept
        ? `Kept ${path}`
        : `Wrote ${path}${path === SETTINGS_PATH ? ` (checks: ${checks}${commits})` : ''}`,
    );
  }
  if (hasSettings) return;
  trustCommands(place, settings);
  const run = commandRunner(place, { timeMs: TRIAL_MS, signal: new AbortController().signal }, 'init');
  for (const command of settings.verify ?? []) {
    say(`Trying ${quoted(command)}…`);
    say(`  It ${trialText(await run(command))}`);
  }
}

function trialText(run: CheckRun): string {
  const { failure, tests } = run;
  if (!failure) return tests?.ran ? `passes ${plural(tests.ran, 'test')}.` : 'passes.';
  const why = whyUnusable(run) ?? `fails in ${listSome(failure.tests ?? [], 5)}`;
  return `${why}; see ${failure.logPath}. "Done" needs it to pass: mend that, or change "verify" in ${SETTINGS_PATH}.`;
}
