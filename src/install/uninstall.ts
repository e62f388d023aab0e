import { existsSync, lstatSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE_FOLDER, FOOTER_FOLDER, HOME_FLAG, MARKER_FOLDER, REPLACED_FOLDER } from '../../hooks/rules.ts';
import { plural } from '../base/text.ts';
import { COPIES_FOLDER } from '../copy/copy.ts';
import { possibleHosts } from '../kimi/hosts.ts';
import { SANDBOXES_FOLDER } from '../sandbox/open.ts';
import { storeFolder } from '../snapshot/store.ts';
import { recordFolders } from '../store/place.ts';
import { listIfPresent, readIfPresent, removeFile, removeTree } from '../system/files.ts';
import { applyUninstall, planEdit, readBackup } from './config-file.ts';
import { type Copies, launcherPath, skillCopies, skillNames } from './copies.ts';
import { hasMcp, planMcp } from './mcp-config.ts';
import { removeStatusLine } from './status-line.ts';
import { hasBackup, restoreSkill, withRestoredRules } from './takeover.ts';

/** Needs no Kimi, which may be gone already. The loops' records stay. */
export function uninstall(home: string): string[] {
  const plans = possibleHosts().map((host) => {
    const isEdited = readIfPresent(host.configFile)?.includes(HOME_FLAG) || hasBackup(host, home);
    const restore = (text: string) => withRestoredRules(host, home, text, readBackup(host.configFile));
    const editMcp = hasMcp(host) ? planMcp(host) : undefined;
    return { host, edit: isEdited ? planEdit(host.configFile, [], restore) : undefined, editMcp };
  });
  const lines: string[] = [];
  for (const { host, edit, editMcp } of plans) {
    const done = [edit && applyUninstall(edit), editMcp?.(), removeStatusLine(host)];
    for (const name of skillNames()) {
      const copies = skillCopies(host.skillsFolder, name);
      if (!copies || !removeCopies(copies)) continue;
      done.push(`removed the skill ${name}`);
      removeIfEmpty(join(host.skillsFolder, name));
      removeIfEmpty(host.skillsFolder);
    }
    if (hasBackup(host, home)) done.push(restoreSkill(host, home));
    lines.push(...done.filter(Boolean).map((line) => `${host.name}: ${line}`));
  }

  const runtime = join(home, 'runtime');
  if (existsSync(join(runtime, 'hooks', 'ralph.cjs'))) {
    const launcher = launcherPath(home);
    for (const path of [
      runtime,
      launcher,
      `${launcher}.cmd`,
      ...[MARKER_FOLDER, CACHE_FOLDER, FOOTER_FOLDER, COPIES_FOLDER, SANDBOXES_FOLDER].map((name) =>
        join(home, name),
      ),
    ])
      removeTree(path);
    for (const name of ['bin', 'locks', 'records', 'conversations', REPLACED_FOLDER, '.'])
      removeIfEmpty(join(home, name));
    lines.push(`Removed ${runtime}`);
  } else if (plans.some(({ edit }) => edit)) {
    lines.push(
      `There is no runtime in ${home}. If you installed with another OMK_RALPH_HOME, set it and uninstall again.`,
    );
  }
  return [
    ...(lines.length > 0 ? lines : ['omk-ralph is not installed, so nothing was changed.']),
    ...whatIsKept(home),
  ];
}

function whatIsKept(home: string): string[] {
  const records = join(home, 'records');
  const stores = recordFolders(home).filter((records) => existsSync(storeFolder({ records }))).length;
  if (stores === 0) return [];
  return [
    `Kept ${records}, with the loops' records and the checkpoints of ${plural(stores, 'project')}. Those hold copies of your files, ignored ones such as .env too. Delete that folder to remove them.`,
  ];
}

/** Returns whether any of the files was there. */
function removeCopies(copies: Copies): boolean {
  const present = [...copies.keys()].filter(existsSync);
  for (const path of present) removeFile(path);
  return present.length > 0;
}

function removeIfEmpty(folder: string): void {
  if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() && listIfPresent(folder).length === 0)
    rmdirSync(folder);
}
