import { durationText } from '../loop/duration.ts';
import type { IterationEvent } from '../loop/history.ts';
import { UNLIMITED } from '../loop/state.ts';
import { oneLine, plural } from '../loop/text.ts';
import type { RunEnded, RunEvent } from '../run/events.ts';

export function eventText(event: RunEvent): string {
  switch (event.type) {
    case 'run_started':
      return `${event.resumed ? 'Resuming' : 'Running'} "${oneLine(event.task, 100)}" in ${event.project} with ${event.agent}\n${event.notice}`;
    case 'phase_started': {
      const limit = event.max_iterations === UNLIMITED ? '' : `/${event.max_iterations}`;
      return `iteration ${event.iteration}${limit}: ${event.phase}`;
    }
    case 'action':
      return `  ${event.text}`;
    case 'command_denied':
      return `  denied: ${event.command}`;
    case 'retry':
      return `  trying again${event.wait_ms > 0 ? ` in ${durationText(event.wait_ms)}` : ''}: ${event.cause}`;
    case 'iteration':
      return iterationText(event);
    case 'run_ended':
      return summary(event);
  }
}

export function iterationText(event: IterationEvent): string {
  const { iteration, outcome, failure_class, duration_ms, files_changed_count, review, reason } = event;
  const facts = [
    failure_class,
    review && `review: ${review.decision}`,
    durationText(duration_ms),
    plural(files_changed_count, 'file'),
  ];
  return `iteration ${iteration}: ${outcome} (${facts.filter(Boolean).join(', ')})${reason ? ` ${reason}` : ''}`;
}

function summary({
  status,
  stop_reason,
  reason,
  iterations,
  duration_ms,
  verified,
  reviewed,
  blocked_note,
}: RunEnded): string {
  const title = { done: 'Done', blocked: 'Stopped', interrupted: 'Interrupted' }[status];
  const proof = `${verified ? 'Checks passed' : 'No checks were run'}; ${reviewed ? 'the reviewer shipped it' : 'no review'}.`;
  return [
    '',
    `${title}${stop_reason ? ` (${stop_reason})` : ''} after ${plural(iterations, 'iteration')} in ${durationText(duration_ms)}.`,
    ...(stop_reason && reason ? [oneLine(reason, 500)] : []),
    ...(blocked_note ? [`What is needed stands in ${blocked_note}.`] : []),
    status === 'done' ? proof : 'To go on: omk-ralph run --resume',
  ].join('\n');
}
