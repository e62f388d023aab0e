import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { withoutPromise } from '../loop/promise.ts';
import type { Ledger } from '../store/ledger.ts';
import { projectsWithFlatRecords } from '../store/migrations/flat-records.ts';
import { openPlace } from '../store/origin.ts';
import { parkedIn } from '../store/parked-file.ts';
import { placeOf, recordFolders } from '../store/place.ts';
import { describeError } from '../system/describe-error.ts';
import { loadIfWhole } from '../system/files.ts';
import { type ProjectStatus, projectStatus } from './project-status.ts';

/** In the order of the list. */
const STANDINGS = [
  'andon',
  'error',
  'blocked',
  'paused',
  'parked',
  'waiting',
  'working',
  'stopped',
  'done',
] as const;
const NEEDS_YOU = STANDINGS.slice(0, STANDINGS.indexOf('waiting'));

/** What `list --json` prints of each project. */
export interface ListedProject
  extends Partial<Pick<ProjectStatus, 'status' | 'stop_reason' | 'iteration' | 'usage' | 'updated_at'>> {
  project: string;
  standing: (typeof STANDINGS)[number];
  needs_you: boolean;
  task: string | null;
  reason: string;
  /** The ids of its stories that wait for an answer. */
  parked: string[];
}

/** Every project that has a loop or a run on record, with those that need a person first. */
export async function listProjects(home: string): Promise<ListedProject[]> {
  const paths = [...recordFolders(home).flatMap(projectOf), ...projectsWithFlatRecords(home)];
  const listed: ListedProject[] = [];
  for (const path of new Set(paths)) {
    if (existsSync(placeOf(path, home).stateFile)) listed.push(await describeProject(path, home));
  }
  const rank = ({ standing }: ListedProject) => STANDINGS.indexOf(standing);
  return listed.sort((a, b) => rank(a) - rank(b) || (b.updated_at ?? '').localeCompare(a.updated_at ?? ''));
}

function projectOf(records: string): string | [] {
  const loop = loadIfWhole<{ project?: string }>(join(records, 'loop.json'));
  return (
    loop?.project ?? loadIfWhole<{ ledger?: Ledger }>(join(records, 'queue.json'))?.ledger?.project ?? []
  );
}

async function describeProject(project: string, home: string): Promise<ListedProject> {
  try {
    const place = openPlace(project, home);
    const found = await projectStatus(place);
    const { status, stop_reason, iteration, usage, updated_at, task, backlog, waiting, notices } = found;
    const parked = backlog ? parkedIn(place, backlog.file).flatMap(({ id, isDue }) => (isDue ? [] : id)) : [];
    const standing = standingOf(found, parked.length > 0);
    const isExplainedByNotice = ['andon', 'error', 'paused'].includes(standing);
    const reason =
      waiting?.cause ??
      ((isExplainedByNotice && notices[0]) || withoutPromise(found.reason, found.completion_promise));
    const needs_you = NEEDS_YOU.includes(standing);
    return {
      project,
      standing,
      needs_you,
      task,
      reason,
      parked,
      status,
      stop_reason,
      iteration,
      usage,
      updated_at,
    };
  } catch (error) {
    return {
      project,
      standing: 'error',
      needs_you: true,
      task: null,
      reason: describeError(error),
      parked: [],
    };
  }
}

function standingOf(
  { status, andon, stop_reason, owner, paused, waiting }: ProjectStatus,
  hasParked: boolean,
) {
  if (andon) return 'andon';
  if (status === 'invalid') return 'error';
  const isStoppedByUser = stop_reason === 'cancelled' || stop_reason === 'stop_file_detected';
  if (status === 'blocked' && !isStoppedByUser) return 'blocked';
  if (status === 'active' && (paused || !owner)) return 'paused';
  if (hasParked) return 'parked';
  if (status === 'active') return waiting ? 'waiting' : 'working';
  return status === 'done' ? 'done' : 'stopped';
}
