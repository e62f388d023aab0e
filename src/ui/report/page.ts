import { basename } from 'node:path';
import { format } from 'date-fns/format';
import type { LogEntry } from '../../app/log.ts';
import { type ReportData, startOf } from '../../app/report-data.ts';
import { durationText } from '../../base/duration.ts';
import { clip, plural } from '../../base/text.ts';
import { isFailure } from '../../loop/history.ts';
import { inWords } from '../../loop/plain-words.ts';
import { failureLines, isShown, proofDetails, proofText, storedAssurance } from '../../loop/proof.ts';
import { sumUsage, usageText } from '../../loop/usage.ts';
import { diffView } from './diff.ts';
import { type Content, html, Markup, withCode } from './html.ts';
import { isQuiet, type Need, needsOf } from './needs.ts';
import styles from './page.css';
import { criteriaTable, reviewRows, screenshots } from './reviews.ts';
import { clock, nameOf, timeline } from './timeline.ts';

const LISTED = 200;
const UNSURE_BELOW = 50;
const SHOWN_OUTPUT_LINES = 15;

/** The page holds no script, and its policy lets nothing load. */
export function reportPage(data: ReportData): string {
  const { status, entries, commits } = data;
  const name = basename(status.project);
  const needs = needsOf(data);
  const finished = data.endings.filter(
    ({ ending, story = '' }) =>
      ending?.stop_reason === 'task_complete' && data.stories.get(story)?.outcome !== 'regressed',
  );
  const reviews = reviewRows(data);
  const isWorking = status.status === 'active' && status.owner && !status.paused && !isQuiet(data);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>${name}: Ralph's report</title>
<style>${new Markup(styles)}</style>
</head>
<body>
<header>
<h1>${name}</h1>
<p class="quiet">${overview(entries, finished.filter(({ loop }) => !data.undone.has(loop)).length)}${status.backlog && ` · ${status.backlog.open} open in ${status.backlog.file}`}</p>
${status.sandbox_notice && html`<p class="${status.sandbox ? 'quiet' : 'card warn'}">${withCode(status.sandbox_notice)}</p>`}
</header>
<main>
${status.what_next && html`<p class="card"><b>Next:</b> ${withCode(status.what_next)}</p>`}
${section('Needs you', needs.length > 0 ? needs.map(needCard) : html`<p class="card good">Nothing needs you.</p>`)}
${section('Still working', isWorking && html`<p class="card">${clip(status.task ?? '', 300)} <span class="quiet">(iteration ${status.iteration}${data.heardAtMs ? `, last active ${clock(data.heardAtMs)}` : ''})</span></p>`)}
${section('Finished', finished.length > 0 ? newest(finished.map((entry) => finishedCard(data, entry))) : html`<p class="quiet">Nothing was finished.</p>`)}
${section('Timeline', entries.length > 0 && timeline(entries))}
${section('Failures by class', failures(entries))}
${section('Reviews', reviews.length > 0 && newest(reviews))}
${section('Decisions', list(entries.flatMap(decisionItems)))}
${section('Commits', list(commits.toReversed().map(({ hash, at, subject }) => html`<code>${hash}</code> ${subject} <span class="quiet">${clock(at)}</span>`)))}
</main>
<footer class="quiet">Written by omk-ralph on ${format(Date.now(), 'EEE d MMM yyyy, HH:mm xxx')}</footer>
</body>
</html>
`.source;
}

function overview(entries: LogEntry[], finished: number): string {
  const [first, last] = [entries[0], entries.at(-1)];
  if (!first || !last) return 'No iterations in this period.';
  const span = `${format(startOf(first), 'EEE d MMM, HH:mm')} to ${clock(last.at)}`;
  const workMs = entries.reduce((sum, { duration_ms }) => sum + duration_ms, 0);
  return `${span} · ${plural(finished, 'task')} finished · ${plural(entries.length, 'iteration')} · ${durationText(workMs)} of work · tokens: ${tokensOf(entries)}`;
}

function tokensOf(entries: LogEntry[]): string {
  const known = entries.filter(({ usage }) => usage);
  const cost = known.every((it) => typeof it.cost === 'number')
    ? known.reduce((sum, it) => sum + (it.cost ?? 0), 0)
    : null;
  const gap =
    known.length > 0 && known.length < entries.length
      ? ` (unknown for ${plural(entries.length - known.length, 'iteration')})`
      : '';
  return usageText(sumUsage(known.map(({ usage }) => usage)), cost) + gap;
}

function section(title: string, body: Content): Content {
  return body && html`<section><h2>${title}</h2>${body}</section>`;
}

function newest(items: Markup[]): Content {
  const hidden = items.length - LISTED;
  return [hidden > 0 && html`<p class="quiet">${hidden} earlier ones left out.</p>`, items.slice(-LISTED)];
}

function list(items: Markup[]): Content {
  return items.length > 0 && newest(items.map((item) => html`<p class="row">${item}</p>`));
}

function needCard({ label, isUrgent, title, lines, failure }: Need): Markup {
  const tone = isUrgent ? 'bad' : 'warn';
  return html`<article class="card ${tone}"><h3><b class="tag ${tone}">${label}</b> ${title}</h3>
${lines.filter(Boolean).map((line) => html`<p>${withCode(clip(line, 1500))}</p>`)}
${failure && html`<pre>${failureLines(failure, SHOWN_OUTPUT_LINES).join('\n')}</pre>`}</article>`;
}

function finishedCard(data: ReportData, entry: LogEntry): Markup {
  const { stories, status, loopId, entries, diffs } = data;
  const { ending, review, loop, story = '' } = entry;
  const { task, text, checks = [], evidence = [] } = ending ?? {};
  const commit = stories.get(story)?.commit;
  const assurance = storedAssurance(checks, ending);
  const isPlain = assurance.proof === 'checks' && isShown(assurance) && assurance.caveats.length === 0;
  const passed = checks.map((command) => html` <code>${command}</code>`);
  const proof = [
    data.undone.has(loop) && html`<b class="tag bad">undone since</b>`,
    html`<b class="tag ${isPlain ? 'good' : 'warn'}">${proofText(assurance)}</b>${passed}`,
    loop === loopId &&
      status.tree_changed &&
      html`<b class="tag warn">files differ from those that passed</b>`,
    review?.decision === 'SHIP'
      ? html`<b class="tag good">reviewer shipped</b>`
      : html`<b class="tag">not reviewed</b>`,
    commit && html`<span class="quiet">commit</span> <code>${commit.slice(0, 7)}</code>`,
    html`<span class="quiet">tokens: ${tokensOf(entries.filter((it) => (story ? it.story === story : it.loop === loop)))}</span>`,
  ];
  return html`<article class="card"><h3>${task}</h3>${text && html`<p>${text}</p>`}
<p class="proof">${proof.map((part) => part && html`<span>${part}</span>`)}</p>
${proofDetails(assurance).map((caveat) => html`<p>${withCode(caveat)}</p>`)}
${criteriaTable(assurance.criteria)}
${evidence.length > 0 && html`<p class="quiet">The agent's own evidence: ${evidence.join('; ')}</p>`}
${screenshots(data, [...(ending?.screenshots ?? []), ...(review?.screenshots ?? [])])}
${diffView(diffs.get(loop))}</article>`;
}

function failures(entries: LogEntry[]): Content {
  const counts = new Map<string, number>();
  for (const { failure_class, outcome } of entries.filter(isFailure)) {
    const name = inWords(failure_class ?? outcome);
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const most = Math.max(...counts.values());
  const rows = [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(
      ([name, count]) =>
        html`<tr><th scope="row">${name}</th><td>${count}</td><td><span class="bar"><i class="bad" style="width:${(100 * count) / most}%"></i></span></td></tr>`,
    );
  return rows.length > 0 && html`<table>${rows}</table>`;
}

function decisionItems(entry: LogEntry): Markup[] {
  return (entry.decisions ?? []).map(({ text, confidence }) => {
    const tone = confidence !== null && confidence < UNSURE_BELOW ? 'warn' : '';
    return html`<b class="tag ${tone}">confidence ${confidence ?? 'not given'}</b> ${text} <span class="quiet">${nameOf(entry)}</span>`;
  });
}
