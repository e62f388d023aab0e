import type { Loop } from '../../loop/loop.ts';
import { queueTask } from '../../loop/queue-view.ts';
import { attempt } from '../../system/files.ts';
import { loadLedger } from '../ledger-file.ts';
import type { Place } from '../place.ts';
import type { LoadedState } from '../state-file.ts';

/** The first release showed a queue's run through a loop, which had an empty `protect`. */
export function withoutQueueLoop(place: Place, record: Loop | undefined, stateFile: LoadedState) {
  const mayBe = record?.run && record.options.protect?.length === 0 && record.task.startsWith(queueTask(''));
  const name = mayBe ? attempt(() => loadLedger(place))?.name : undefined;
  if (name === undefined || record?.task !== queueTask(name)) return { record, stateFile };
  if (stateFile.file.kind === 'ours')
    stateFile.file = {
      ...stateFile.file,
      fields: { task: record.task, ...stateFile.file.fields, queue: name },
    };
  return { record: undefined, stateFile };
}
