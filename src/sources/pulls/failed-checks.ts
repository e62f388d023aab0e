import { plainText } from '../../base/text.ts';
import { type ForgeApi, unlessRefused } from '../github/api.ts';

const LOG_LENGTH = 6000;

type Lines = (string | null | undefined)[];
interface Status {
  context: string;
  state?: string;
  status?: string;
  description?: string;
  target_url?: string;
}
/** A job of Actions, or a check run. */
interface Job {
  id: number;
  name: string;
  conclusion: string | null;
  html_url?: string;
  output?: Record<string, string | null>;
}
interface WorkflowRun extends Job {
  path: string;
  event: string;
}
interface Annotation {
  path: string;
  start_line: number;
  message: string;
}

const hasFailed = ({ conclusion }: Job) => conclusion === 'failure' || conclusion === 'timed_out';

/** By name, what each check that has failed on a commit has to say. A token may have the right to only some of them. */
export async function failedChecks(api: ForgeApi, commit: string): Promise<Map<string, Lines>> {
  const all = async <T>(path: string, key?: string, most?: number) =>
    (await unlessRefused(api.all<T>(path, { key, most }))) ?? [];
  const failed = new Map<string, Lines>();
  for (const it of await all<Status>(`/commits/${commit}/status`, 'statuses'))
    if (['failure', 'error'].includes(it.state ?? it.status ?? ''))
      failed.set(it.context, [it.description, it.target_url]);

  const checks = api.title === 'Gitea' ? [] : await all<Job>(`/commits/${commit}/check-runs`, 'check_runs');
  for (const { id, name, html_url, output = {} } of checks.filter(hasFailed)) {
    const annotations = await all<Annotation>(`/check-runs/${id}/annotations`, undefined, 50);
    const places = annotations.map((it) => `${it.path}:${it.start_line}: ${it.message}`);
    failed.set(name, [output.title, output.summary, ...places, output.text, html_url]);
  }

  const runs = await all<WorkflowRun>(`/actions/runs?head_sha=${commit}`, 'workflow_runs');
  const latest = new Map(runs.sort((a, b) => a.id - b.id).map((it) => [`${it.path} ${it.event}`, it]));
  for (const run of [...latest.values()].filter(hasFailed))
    for (const { id, name, html_url } of (await all<Job>(`/actions/runs/${run.id}/jobs`, 'jobs')).filter(
      hasFailed,
    )) {
      const log = await unlessRefused(api.download(`/actions/jobs/${id}/logs`));
      failed.set(name, [log && `The end of its log:\n${endOfLog(log)}`, ...(failed.get(name) ?? [html_url])]);
    }
  return failed;
}

/** After its last error, a job only tidies up. */
function endOfLog(log: string): string {
  const error = log.lastIndexOf('##[error]');
  const end = error === -1 ? log.length : error + log.slice(error).search(/\n|$/);
  const tail = log.slice(Math.max(0, end - 4 * LOG_LENGTH), end);
  return plainText(tail.replace(/^\d{4}-\S+Z /gm, '')).slice(-LOG_LENGTH);
}
