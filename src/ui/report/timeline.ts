import { format } from 'date-fns/format';
import type { LogEntry } from '../../app/log.ts';
import { startOf } from '../../app/report-data.ts';
import { durationText } from '../../base/duration.ts';
import { plural } from '../../base/text.ts';
import { isFailure, type PhaseName } from '../../loop/history.ts';
import { inWords } from '../../loop/plain-words.ts';
import { html, type Markup, withCode } from './html.ts';

const SHOWN = 300;
const PHASES: PhaseName[] = ['work', 'checks', 'review', 'commit'];

/** A row for each iteration, with a bar that is as long as it took. */
export function timeline(all: LogEntry[]): Markup {
  const entries = all.slice(-SHOWN);
  const longestMs = Math.max(1, ...entries.map(({ duration_ms }) => duration_ms));
  const hidden = all.length - entries.length;
  return html`<p class="legend">${PHASES.map((phase) => html`<span><i class="${phase}"></i>${phase}</span>`)}</p>
${hidden > 0 && html`<p class="quiet">${plural(hidden, 'earlier iteration')} left out; <code>omk-ralph log</code> has them all.</p>`}
<ol class="timeline">${entries.map((entry) => row(entry, longestMs))}</ol>`;
}

export function clock(time: number | string): string {
  return format(time, 'EEE HH:mm');
}

/** Such as "#12 US-3, iteration 2". The number is the one that `log --prompt` takes. */
export function nameOf({ number, story, iteration }: LogEntry): string {
  return `#${number} ${story ? `${story}, ` : ''}iteration ${iteration}`;
}

function row(entry: LogEntry, longestMs: number): Markup {
  const { outcome, reason, duration_ms, phases = [{ phase: 'work', duration_ms }] } = entry;
  const tone = outcome === 'task_complete' ? 'good' : isFailure(entry) ? 'bad' : '';
  const spent = phases.map((it) => `${it.phase} ${durationText(it.duration_ms)}`).join(', ');
  const parts = phases.map(
    (it) =>
      html`<i class="${it.phase}" style="width:${((100 * it.duration_ms) / longestMs).toFixed(2)}%"></i>`,
  );
  return html`<li><time>${clock(startOf(entry))}</time>
<span>${nameOf(entry)} <b class="tag ${tone}">${inWords(outcome)}</b></span>
<span class="bar" role="img" aria-label="${spent}" title="${spent}">${parts}</span>
<span class="quiet took">${durationText(duration_ms)}</span>
${tone === 'bad' && reason && html`<span class="quiet why">${withCode(reason)}</span>`}</li>`;
}
