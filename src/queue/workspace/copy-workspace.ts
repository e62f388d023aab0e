import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { agentCommands } from '../../agent/team.ts';
import { RalphError, ResumableError } from '../../base/error.ts';
import { GUARDRAILS_PATH, PRETTIER_PATH, SETTINGS_PATH, SPECS_PATH } from '../../base/paths.ts';
import { plural } from '../../base/text.ts';
import { type Copy, makeCopy, removeCopyIn } from '../../copy/copy.ts';
import { mirrored } from '../../copy/paths.ts';
import { writeRepository } from '../../copy/repository.ts';
import { headOf, type Repository } from '../../git/repository.ts';
import { openWorkTree } from '../../git/work-tree.ts';
import { sandboxRefusalText } from '../../loop/check-run.ts';
import { note } from '../../prompt/template.ts';
import type { Underway } from '../../store/ledger.ts';
import { indexFile, type Place, placeOf, type Site } from '../../store/place.ts';
import { withEnv } from '../../system/executor/executor.ts';
import { attempt, copyWithTimes, removeFile, writeAtomic } from '../../system/files.ts';
import { readGitStatus } from '../../system/git-status.ts';
import { hasOnlyPlans, walk } from '../../system/project-files.ts';
import { runEach } from '../checks.ts';
import type { QueueRun, Workspace } from '../context.ts';
import { commitInCopy } from '../delivery/commit.ts';
import type { Files } from '../source.ts';
import { differsOnlyInLayout, readFiles, writeFiles } from '../source-files.ts';
import { reportUndoneEdit } from './guard.ts';
import { bringInstalls, keepIgnored } from './installs.ts';
import { noteRedirects, withUsersPaths } from './redirects.ts';

const PROGRESS_GAP_MS = 5000;

/** What the workspaces of one run have in common. */
export interface Shared extends Pick<Workspace, 'vetBaseline'>, Pick<Site, 'sharePorts'> {
  repository: Repository;
  /** Holds them all. */
  folder: string;
}

/**
 * A copy of the project with a repository of its own, in which nothing that the agent does with git matters.
 * It is made for its first item. After one that is not delivered it is made anew, so that nothing of that one stays.
 */
export function copyWorkspace(
  run: QueueRun,
  shared: Shared,
  number: number,
  onRemove: () => Promise<unknown>,
): Workspace {
  const { place: main, source, sourceFiles, ledger, options } = run;
  const { repository } = shared;
  const folder = join(shared.folder, String(number));
  const root = mirrored({ base: join(folder, 'files') }, repository.root);
  // Its records and its proof's copy go when it does.
  const place: Place = { ...placeOf(join(root, repository.prefix), join(folder, 'home')), main };
  const redirect = (text: string) => copy?.redirect(text) ?? text;
  const files = withUsersPaths(openWorkTree(repository, root, indexFile(place)), place.home, redirect);
  let copy: Copy | undefined;
  /** The commit that `setup` has run on, or one made here from that. On any other, it runs again. */
  let setUpFor: string | undefined;
  /** The source's files and the settings, as we last wrote them here. */
  let given: Files = {};
  let lastWork: string[] = [];
  /** How many of the kept installs it has. */
  let installsCount = 0;

  async function make(signal: AbortSignal): Promise<Copy> {
    const made = await copyProject(run, repository, folder, number, signal);
    const executor = withEnv(made.executor, { OMK_RALPH_WORKSPACE: String(number) });
    place.site = { ...made, executor, sharePorts: shared.sharePorts };
    installsCount = 0;
    await noteRedirects(made, root, place.home);
    await files.compareWith((await headOf(main.project)) ?? 'HEAD');
    return made;
  }

  async function moveTo(made: Copy, base: string, work: string[]): Promise<void> {
    for (const path of work) attempt(() => removeFile(join(root, path)));
    await files.forceTo(base);
    giveRepository(made, base);
    const specs = walk(main.project, [SPECS_PATH]) ?? [];
    writeFiles(place.project, readFiles(main.project, [GUARDRAILS_PATH, PRETTIER_PATH, ...specs]));
    writeFiles(place.project, given);
    installsCount = await bringInstalls(run, folder, installsCount);
  }

  /** Writes the copy's `.git` anew, since the agent may have changed it. */
  function giveRepository(made: Copy, base: string): void {
    const { branch = 'HEAD' } = ledger.read();
    writeRepository(root, { ...made.repositories.get(root), [branch]: `${base}\n` });
    copyWithTimes(files.index, join(root, '.git', 'index'));
  }

  async function setUp(signal: AbortSignal): Promise<void> {
    const { setup } = options;
    const isPlanned = () => existsSync(join(main.project, SPECS_PATH));
    // A new project's first story makes what `setup` needs.
    if (!setup || (isPlanned() && hasOnlyPlans(place.project))) return;
    const { failure } = await runEach(run, place, [setup], signal);
    if (!failure || signal.aborted) return;
    if (failure.sandboxRefusal)
      throw new ResumableError(
        `The setup command \`${setup}\` failed; see ${failure.logPath}.`,
        sandboxRefusalText(failure.sandboxRefusal),
      );
    throw new RalphError(
      `The setup command \`${setup}\` failed in a new workspace (${failure.ending}); see ${failure.logPath}. Correct "setup" in ${SETTINGS_PATH}.`,
    );
  }

  async function remove(): Promise<void> {
    copy = undefined;
    await onRemove();
    await removeCopyIn(folder);
  }

  /** The user's, each in the layout that a formatter has given it here. */
  function usersFiles(): Files {
    const ours = sourceFiles.read();
    for (const [path, bytes] of Object.entries(readFiles(place.project, sourceFiles.paths))) {
      if (differsOnlyInLayout(source, ours, path, bytes)) ours[path] = bytes;
    }
    return ours;
  }

  return {
    place,
    files,
    notes: [note('workspace', { folder: place.project })],
    async prepare(item, base = 'HEAD', signal) {
      // With an answer, the user may have given their checkout what it lacked.
      if (copy && item?.resumes) await remove();
      const isNew = !copy;
      copy ??= await make(signal);
      given = sourceFiles.read();
      await moveTo(copy, base, isNew ? [] : lastWork);
      if (isNew || setUpFor !== base) await setUp(signal);
      setUpFor = base;
      if (item)
        Object.assign(item, {
          start: { base, tree: base },
          workspace: { root, project: place.project, home: place.home },
        });
    },
    vetBaseline: shared.vetBaseline,
    async reclaim() {
      // Git looks into each submodule with that one's own config.
      for (const [path, { config = '' }] of copy?.repositories ?? [])
        if (path !== root) attempt(() => writeAtomic(join(path, '.git', 'config'), config, { fsync: false }));
      await sourceFiles.reload();
      const [found, ours] = [readFiles(place.project, sourceFiles.paths), usersFiles()];
      for (const [path, bytes] of Object.entries(found)) {
        if (![given[path], ours[path]].some((it) => isDeepStrictEqual(it, bytes)))
          reportUndoneEdit(run, path, bytes);
      }
      given = ours;
      writeFiles(place.project, given);
    },
    ownFiles: usersFiles,
    moveTo: ({ work }: Underway, base) => moveTo(copy as Copy, base, work.files),
    async commit(itemRun, request, signal) {
      const made = copy as Copy;
      given = { ...given, ...request.ownFiles };
      const commit = await commitInCopy(itemRun, request, signal, () => giveRepository(made, request.base));
      if (typeof commit === 'string' && setUpFor === request.base) setUpFor = commit;
      return commit;
    },
    async keepResults(item) {
      lastWork = item.work.files;
      // What it has made itself need not come back to it.
      installsCount = await bringInstalls(run, folder, installsCount);
      installsCount += await keepIgnored(run, item, files, true);
    },
    async discardWork(item) {
      await keepIgnored(run, item, files, false);
      await remove();
    },
  };
}

/** Of the user's files, it has those that are committed or ignored, and those that the settings or the flags name. */
async function copyProject(
  run: QueueRun,
  { root, prefix }: Repository,
  folder: string,
  number: number,
  signal: AbortSignal,
) {
  const { place, options, request, emit } = run;
  const named = options.copy ?? [];
  for (const path of named.filter((it) => !existsSync(resolve(place.project, it))))
    run.sayOnce(`"copy" names ${path}, which is not in the project. Correct it in ${SETTINGS_PATH}.`);
  const { sources = [] } = request.options;
  const { changes = [] } = (await readGitStatus(root)) ?? {};
  const uncommitted = changes.filter(
    ({ path, committed }) => !committed && !path.startsWith(`${prefix}.omk/`),
  );
  const itemChecks = run.sourceFiles.list().open.flatMap(({ item }) => item.verify);
  let toldAtMs = 0;
  const copy = await makeCopy(place, folder, {
    root,
    signal,
    commands: [
      ...new Set(
        [
          options.verify ?? [],
          itemChecks,
          options.setup ?? [],
          agentCommands(request.options),
          sources,
        ].flat(),
      ),
    ],
    skipped: uncommitted.map(({ path }) => resolve(root, path)),
    always: [...named, ...sources].map((path) => resolve(place.project, path)),
    onProgress({ files, bytes, copiedFiles }) {
      const size = `${plural(files, 'file')}, ${Math.ceil(bytes / 1e6)} MB`;
      if (copiedFiles === 0)
        emit({ type: 'notice', text: `Copying the project to workspace ${number}: ${size}.` });
      else if (Date.now() - toldAtMs < PROGRESS_GAP_MS) return;
      else emit({ type: 'notice', text: `Copied: ${Math.floor((100 * copiedFiles) / files)}%` });
      toldAtMs = Date.now();
    },
  });
  for (const path of copy.leftOut)
    run.sayOnce(
      `The workspace lacks ${path}, which is too large. To have it there, add it to "copy" in ${SETTINGS_PATH}.`,
    );
  return copy;
}
