import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { SETTINGS_PATH } from '../base/paths.ts';
import { ledgerFile } from '../store/ledger-file.ts';
import type { Place } from '../store/place.ts';
import { readIfPresent, removeFile } from '../system/files.ts';
import { childEnv } from '../system/secrets.ts';
import type { QueueContext } from './queue-run.ts';
import { layoutOf } from './repository.ts';

/**
 * Waits on a pipe from us. If that closes without a word, we have been killed, and it writes down the working tree:
 * $1 is the index, $2 the file for the tree's id, and the rest are files to include even if git ignores them.
 */
const SCRIPT = `read -r _ && exit
index=$1 result=$2; shift 2
export GIT_INDEX_FILE="$result.index" GIT_LITERAL_PATHSPECS=1
exec 2>/dev/null
if cp -p "$index" "$GIT_INDEX_FILE" && git add --all; then
  for file; do git add --force -- "$file"; done
  git write-tree > "$result.part" && mv "$result.part" "$result"
fi
rm -f "$GIT_INDEX_FILE"`;

const resultFile = (place: Place) => `${ledgerFile(place).path}.left`;

/** Until the result is called, a run that is killed leaves a record of the tree, so that later changes are known to be the user's. */
export async function postWitness({ place, source }: QueueContext): Promise<() => void> {
  const index = join((await layoutOf(place.project)).gitFolder, 'index');
  const args = ['-c', SCRIPT, 'sh', index, resultFile(place), ...source.paths, SETTINGS_PATH];
  // It holds our output open, so that whoever waits for the run's end waits for the record too.
  const stdio = ['pipe', 'inherit', 'ignore'] as const;
  const child = spawn('/bin/sh', args, {
    cwd: place.project,
    env: childEnv(),
    stdio: [...stdio],
    detached: true,
  });
  child.on('error', () => {}).stdin.on('error', () => {});
  return () => child.stdin.end('\n');
}

/** The working tree at the run's death. Nothing after a power cut, or where there is no `sh`. */
export function treeAtDeath(place: Place): string | undefined {
  return readIfPresent(resultFile(place))?.toString().trim();
}

export function forgetDeath(place: Place): void {
  removeFile(resultFile(place));
}
