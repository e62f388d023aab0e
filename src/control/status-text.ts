import { clip, labelled, oneLine, plainText, plural } from '../base/text.ts';
import type { Assurance } from '../loop/assurance.ts';
import { changedFilesText } from '../loop/lost-work.ts';
import { inWords } from '../loop/plain-words.ts';
import { withoutPromise } from '../loop/promise.ts';
import { failureLines, proofDetails, proofText } from '../loop/proof.ts';
import { criteriaRows } from '../loop/review.ts';
import { UNLIMITED } from '../loop/state.ts';
import { usageText } from '../loop/usage.ts';
import { otherNotices } from './status.ts';
import type { Status } from './status-fields.ts';

const SHOWN_EVIDENCE = 5;
const SHOWN_MESSAGES = 5;
const SHOWN_OUTPUT_LINES = 10;

/** `more` is a paragraph that goes before the notices and the next step. */
export function statusText(status: Status, more?: string): string {
  const next = status.what_next ? [`Next: ${status.what_next}`] : [];
  const head = status.status === 'none' ? `There is no loop in ${status.project}.` : loopText(status);
  return plainText([head, more, [...otherNotices(status), ...next].join('\n')].filter(Boolean).join('\n\n'));
}

function loopText(status: Status): string {
  const limit = status.max_iterations === UNLIMITED ? '' : ` of ${status.max_iterations}`;
  const detail = status.paused ? 'paused' : status.stop_reason && inWords(status.stop_reason);
  const word =
    status.status === 'blocked' && status.stop_reason !== 'task_blocked' ? 'stopped' : status.status;
  const isRefusal =
    status.status === 'active' && status.last_failure && status.reason.includes(status.last_failure.summary);
  const said = (text: string) => withoutPromise(text, status.completion_promise);
  const rows: [string, string[]][] = [
    ['Status', [detail && detail !== word ? `${word} (${detail})` : word]],
    ['Project', [status.project]],
    ['Task', [status.task ?? '']],
    ['You said', shownMessages(status.messages)],
    ['Iteration', [`${status.iteration}${limit}`]],
    [
      'Tokens',
      status.usage || status.iteration > 0 || status.status !== 'active'
        ? [usageText(status.usage, status.cost)]
        : [],
    ],
    ['Reason', isRefusal ? [] : [said(status.reason)].filter(Boolean)],
    ['Evidence', status.evidence.map(said).filter(Boolean).slice(-SHOWN_EVIDENCE)],
    ['Files', changedFilesText(status)],
    ['Accept', status.accept],
    ['Verify', status.verify.length > 0 ? status.verify : ['(no checks)']],
    ['Protect', status.protect],
    ['Sandbox', [status.sandbox ?? status.sandbox_notice ?? []].flat()],
    ['Proof', status.proof ? proofLines(status, { ...status, proof: status.proof }) : []],
    ['Refused', status.last_failure ? failureLines(status.last_failure, SHOWN_OUTPUT_LINES) : []],
  ];
  const lengthOf = (label: string) => (['Task', 'You said', 'Evidence'].includes(label) ? 300 : 1000);
  return labelled([
    ...rows.map(([label, values]): [string, string[]] => [
      label,
      values.map((it) => oneLine(it, lengthOf(label))),
    ]),
    ['Review', reviewLines(status)],
  ]).join('\n');
}

function reviewLines({ status, reviewed, criteria }: Status): string[] {
  const table = criteriaRows(criteria).map(
    ([verdict, asked, evidence]) =>
      verdict.padEnd(10) + clip(asked, 100) + (evidence && ` (${clip(evidence, 120)})`),
  );
  return status === 'done' ? [reviewed ? 'shipped' : 'none', ...table] : table;
}

export function shownMessages(messages: string[]): string[] {
  const earlier = messages.length - SHOWN_MESSAGES;
  return [
    ...(earlier > 0 ? [`(${plural(earlier, 'earlier message')})`] : []),
    ...messages.slice(-SHOWN_MESSAGES),
  ];
}

function proofLines({ tree_changed }: Status, assurance: Assurance): string[] {
  return [
    `${proofText(assurance)}${tree_changed ? '; the working tree is not the one that passed' : ''}`,
    ...proofDetails(assurance),
  ];
}
