import { summaryLines } from '../app/run-summary.ts';
import { durationText } from '../base/duration.ts';
import { oneLine, plural } from '../base/text.ts';
import type { IterationEvent } from '../loop/history.ts';
import { inWords } from '../loop/plain-words.ts';
import { UNLIMITED } from '../loop/state.ts';
import { usageText } from '../loop/usage.ts';
import type { Emit, RunEvent } from '../run/events.ts';

export function eventText(event: Parameters<Emit>[0]): string {
  return (event.story ? `[${event.story}] ` : '') + describe(event);
}

function describe(event: RunEvent): string {
  switch (event.type) {
    case 'run_started':
      return `${event.resumed ? 'Resuming' : 'Running'} "${oneLine(event.task, 100)}" in ${event.project} with ${event.agent}\n${[event.notice, event.sandbox_notice].join('\n').trim()}`;
    case 'phase_started': {
      const limit = event.max_iterations === UNLIMITED ? '' : `/${event.max_iterations}`;
      return `iteration ${event.iteration}${limit}: ${event.phase}`;
    }
    case 'action':
      return `  ${event.text}`;
    case 'command_denied':
      return `  denied: ${event.command}`;
    case 'retry':
      return `  trying again${event.model ? ` with ${event.model}` : ''}${event.wait_ms > 0 ? ` in ${durationText(event.wait_ms)}` : ''}: ${event.cause}`;
    case 'deny_breached':
      return `  NOT REFUSED: the agent ran this without asking, though it matches \`deny\`: ${event.command}`;
    case 'notice':
      return event.text;
    case 'andon':
      return `ANDON: ${event.reason}`;
    case 'escalated':
      return event.reason;
    case 'story_started':
      return oneLine(event.title, 100);
    case 'story_ended':
      return [
        event.outcome,
        event.commit && `as ${event.commit.slice(0, 10)}`,
        event.branch && `on ${event.branch}`,
        event.reason && `(${event.reason})`,
        event.usage && `· tokens: ${usageText(event.usage)}`,
      ]
        .filter(Boolean)
        .join(' ');
    case 'iteration':
      return iterationText(event);
    case 'run_ended':
      return ['', ...summaryLines(event)].join('\n');
  }
}

function iterationText(event: IterationEvent): string {
  const { iteration, outcome, failure_class, duration_ms, files_changed_count, review, reason } = event;
  const said = event.ending?.stop_reason === 'task_complete' ? oneLine(event.ending.text, 300) : reason;
  const facts = [
    failure_class && failure_class !== 'unknown' && inWords(failure_class),
    review && `review: ${review.decision}`,
    durationText(duration_ms),
    plural(files_changed_count, 'file'),
  ];
  return `iteration ${iteration}: ${inWords(outcome)} (${facts.filter(Boolean).join(', ')})${said ? ` ${said}` : ''}`;
}
