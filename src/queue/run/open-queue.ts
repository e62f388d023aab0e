import { newMutex } from '../../base/async.ts';
import { headOf, repositoryOf } from '../../git/repository.ts';
import type { Project } from '../../run/context.ts';
import type { QueueContext } from '../context.ts';
import { openLedger } from '../open-ledger.ts';
import type { Source } from '../source.ts';
import { openSourceFiles } from '../source-files.ts';

export async function openQueue({ place, emit }: Project, source: Source): Promise<QueueContext> {
  const sourceFiles = openSourceFiles({ place, emit }, source);
  const repository = (await headOf(place.project)) ? await repositoryOf(place.project) : undefined;
  const ledger = openLedger(place, source, sourceFiles);
  return { place, emit, source, sourceFiles, ledger, repository, inRepository: newMutex() };
}
