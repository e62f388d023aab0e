import { lightFormat } from 'date-fns/lightFormat';
import { listSome, oneLine, plural } from '../base/text.ts';
import type { Checkpoint } from '../checkpoint/checkpoints-file.ts';
import type { Left, Undone } from '../checkpoint/undo.ts';
import type { Change } from '../snapshot/compare.ts';

const SHOWN_FILES = 50;

const CAUSES: Record<Checkpoint['cause'], string> = {
  start: 'before the first change',
  resume: 'before it went on',
  baseline: 'after the baseline',
  work: 'after its work',
  undo: 'before an undo',
};
const WHY_LEFT: Record<Left, string> = {
  'changed since': 'Left, as changed since the loop',
  outside: "Left, as outside the project's folder (--repository takes them too)",
  unkept: 'Left, as no checkpoint keeps them',
  'in the way': 'Not put back, as another file is in the way or their folder cannot be written',
};

/** What `undo --list --json` prints of each. */
export function listedCheckpoint({ number, atMs, cause, iteration, title, loop, head }: Checkpoint) {
  const at = new Date(atMs).toISOString();
  return { number, at, cause, iteration: iteration ?? null, task: title, loop, commit: head ?? null };
}

export function checkpointText({ number, atMs, cause, iteration, title }: Checkpoint): string {
  const when = iteration === undefined ? CAUSES[cause] : `after iteration ${iteration}`;
  return `${String(number).padStart(4)}  ${lightFormat(atMs, 'yyyy-MM-dd HH:mm:ss')}  ${when.padEnd(23)}  ${oneLine(title, 60)}`;
}

export function undoneLines({ restored, partly, left, safety, moved }: Undone): string[] {
  const lines = restored.map(({ path, before, after }) => {
    const verb = !before ? 'removed' : after ? 'restored' : 'brought back';
    return `  ${verb.padEnd(12)}  ${path}`;
  });
  const leftLines = Object.entries(WHY_LEFT).flatMap(([why, label]) =>
    named(
      label,
      left.filter((file) => file.why === why),
    ),
  );
  const commits = moved?.from
    ? `\`git log ${moved.from.slice(0, 10)}..${moved.to.slice(0, 10)}\` shows them, and \`git reset ${moved.from.slice(0, 10)}\` would take them off it.`
    : '`git log` shows them.';
  return [
    restored.length > 0
      ? `Undone, in ${plural(restored.length, 'file')}:`
      : 'Nothing was undone. `omk-ralph undo --list` shows the checkpoints, of earlier loops too.',
    ...lines,
    ...named('Back only as far as an edit that was made while the loop was stopped', partly),
    ...leftLines,
    ...(moved ? [`Commits were made meanwhile, and undo moves no branch. ${commits}`] : []),
    ...(safety ? [`To take this undo back, run \`omk-ralph undo ${safety}\`.`] : []),
  ];
}

/** The changes that a diff names, and does not show. */
export function unshownLines(inProject: Change[], outside: Change[]): string[] {
  const described = inProject.map((change) => ({
    ...change,
    path: `${change.path} (${!change.before ? 'added' : change.after ? 'changed' : 'deleted'})`,
  }));
  return [
    ...named(
      'Not shown, as git ignores them',
      described.filter(({ ignoredAs }) => ignoredAs),
    ),
    ...named(
      'Not shown, as no checkpoint keeps them',
      described.filter(({ ignoredAs }) => !ignoredAs),
    ),
    ...named("Not shown, as outside the project's folder (--repository shows them)", outside),
  ];
}

function named(label: string, files: { path: string }[]): string[] {
  const paths = files.map(({ path }) => path);
  return paths.length > 0 ? [`${label}: ${listSome(paths, SHOWN_FILES)}`] : [];
}
