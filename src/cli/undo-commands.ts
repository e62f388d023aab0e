import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, Option } from 'commander';
import { EXIT } from '../base/error.ts';
import { checkpointsPath, loadCheckpoints } from '../checkpoint/checkpoints-file.ts';
import { findCheckpoint, type UndoRequest, undo } from '../checkpoint/undo.ts';
import { readJobWork } from '../checkpoint/work.ts';
import { isInPatch, isInProject, patchOf } from '../snapshot/compare.ts';
import { openPlace } from '../store/origin.ts';
import type { Place } from '../store/place.ts';
import { redact } from '../system/secrets.ts';
import { checkpointText, listedCheckpoint, undoneLines, unshownLines } from '../ui/checkpoint-text.ts';
import { here, wholeNumber } from './arguments.ts';
import { example, remark, say, show } from './output.ts';

const REPOSITORY_HELP = "in a package of a larger repository: also outside the package's folder";

export function addUndoCommands(program: Command): void {
  program
    .command('diff')
    .description('show what the loop has changed, without what you had before it')
    .argument('[checkpoint]', 'only what loops have changed since this one', wholeNumber(1))
    .option('--repository', REPOSITORY_HELP)
    .addHelpText('after', example('omk-ralph diff'))
    .action((since: number | undefined, { repository = false }) =>
      showDiff(placeWithCheckpoints(), since, repository),
    );

  program
    .command('undo')
    .description('take back what the loop has changed')
    .argument('[checkpoint]', 'make all files as they were at this one', wholeNumber(1))
    .option('--lost', 'only bring back your uncommitted work that is gone or reverted')
    .option('--repository', REPOSITORY_HELP)
    .addOption(
      new Option('--list', 'list the checkpoints, and change nothing').conflicts(['lost', 'repository']),
    )
    .option('--json', 'with --list: print one JSON array')
    .addHelpText('after', example('omk-ralph undo', 'omk-ralph undo --list', 'omk-ralph undo 12'))
    .action(
      async (
        number: number | undefined,
        flags: UndoRequest & { list?: boolean; json?: boolean },
        command,
      ) => {
        const place = placeWithCheckpoints();
        if (flags.list) return listCheckpoints(place, Boolean(flags.json));
        if (flags.json) command.error('error: --json goes with --list');
        const undone = await undo(place, { ...flags, number });
        const notices = undone.left.some(({ why }) => why === 'unkept') ? loadCheckpoints(place).notices : [];
        say(...undoneLines(undone), ...notices);
        const isIncomplete = undone.left.some(
          ({ why }) => why === 'in the way' || (why === 'unkept' && !undone.safety),
        );
        if (isIncomplete) process.exitCode = EXIT.error;
      },
    );
}

/** `git clean -x` removes the state folder, by which a project is otherwise found. */
function placeWithCheckpoints(): Place {
  const usual = here('existing');
  for (let folder = process.cwd(); !existsSync(usual.stateFile); folder = dirname(folder)) {
    const place = openPlace(folder, usual.home);
    if (existsSync(checkpointsPath(place))) return place;
    if (folder === dirname(folder) || existsSync(`${folder}/.git`)) break;
  }
  return usual;
}

async function showDiff(place: Place, since: number | undefined, isWholeRepository: boolean): Promise<void> {
  const { store, changes } = await readJobWork(place, findCheckpoint(place, since).job, { since });
  const shown = changes.filter((change) => isWholeRepository || isInProject(change));
  if (changes.length === 0) return remark('No change of the loop is in the files.');
  const unshown = unshownLines(
    shown.filter((change) => !isInPatch(change)),
    isWholeRepository ? [] : changes.filter((change) => !isInProject(change)),
  );
  // `git apply` passes over what stands before the first file.
  if (unshown.length > 0) say(...unshown, ...loadCheckpoints(place).notices);
  const patch = await patchOf(store, shown);
  if (!process.stdout.isTTY) process.stdout.write(Buffer.from(redact(patch.toString('latin1')), 'latin1'));
  else if (patch.length > 0) say(patch.toString().trimEnd());
}

function listCheckpoints(place: Place, asJson: boolean): void {
  const { list } = loadCheckpoints(place);
  const text = list.map(checkpointText).join('\n') || `There is no checkpoint in ${place.project}.`;
  show(asJson, list.map(listedCheckpoint), text);
}
