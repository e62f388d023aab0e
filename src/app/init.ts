import { existsSync } from 'node:fs';
import { join } from 'node:path';
import guardrails from '../../prompts/init/guardrails.md';
import { withShortLists } from '../base/json-layout.ts';
import { GUARDRAILS_PATH, PRETTIER_PATH, SETTINGS_PATH } from '../base/paths.ts';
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

/** Writes the files that are missing, and returns a line for each. */
export async function init(place: Place): Promise<string[]> {
  const { project } = place;
  const settings = await detectSettings(project);
  const files = {
    [SETTINGS_PATH]: withShortLists(toJson(settings)),
    [GUARDRAILS_PATH]: guardrails,
    ...(usesTool(project, 'prettier') && { [PRETTIER_PATH]: PRETTIER_SKIPS_FOLDER }),
    [usualBacklog(place)]: EMPTY_BACKLOG,
  };
  return Object.entries(files).map(([path, text]) => {
    if (existsSync(join(project, path))) return `Kept ${path}`;
    writeAtomic(join(project, path), text);
    if (path !== SETTINGS_PATH) return `Wrote ${path}`;
    trustCommands(place, settings);
    const checks = settings.verify?.join(', ') || 'none were found; add yours to "verify"';
    const commits = settings.commit_message ? `; commits: "${settings.commit_message}"` : '';
    return `Wrote ${path} (checks: ${checks}${commits})`;
  });
}
