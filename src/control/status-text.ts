import { oneLine, plainText } from '../base/text.ts';
import { UNLIMITED } from '../loop/state.ts';
import type { Status } from './status.ts';

const SHOWN_EVIDENCE = 5;

export function statusText(status: Status): string {
  const { notices, project } = status;
  if (status.status === 'none') return plainText([`There is no loop in ${project}.`, ...notices].join('\n'));
  const limit = status.max_iterations === UNLIMITED ? '(no limit)' : `of ${status.max_iterations}`;
  const detail = status.paused ? 'paused' : status.stop_reason;
  const rows: [string, string[]][] = [
    ['Status', [detail ? `${status.status} (${detail})` : status.status]],
    ['Project', [project]],
    ['Task', [status.task ?? '']],
    ['Iteration', [`${status.iteration} ${limit}`]],
    ['Reason', status.reason ? [status.reason] : []],
    ['Evidence', status.evidence.slice(-SHOWN_EVIDENCE)],
    ['Accept', status.accept],
    ['Verify', status.verify.length > 0 ? status.verify : ['(no checks)']],
    ['Protect', status.protect],
    ['Proof', status.status === 'done' ? [proof(status)] : []],
  ];
  const lines = rows.flatMap(([label, values]) =>
    values.map((value, index) => (index === 0 ? `${label}:` : '').padEnd(11) + oneLine(value, 300)),
  );
  return plainText([...lines, ...(notices.length > 0 ? ['', ...notices] : [])].join('\n'));
}

function proof({ verified, verify, tree_changed }: Status): string {
  if (!verified)
    return `the agent's own evidence; ${verify.length > 0 ? 'checks were not run for all of it' : 'no checks were run'}`;
  return tree_changed ? 'checks passed, but the working tree has changed since' : 'checks passed';
}
