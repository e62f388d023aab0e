import type { ReportData } from '../../app/report-data.ts';
import { clip } from '../../base/text.ts';
import { type Criterion, criteriaRows, type Review } from '../../loop/review.ts';
import { type Content, html, Markup } from './html.ts';
import { nameOf } from './timeline.ts';

const TONES: Record<string, string> = { met: 'good', unchecked: 'warn', unmet: 'bad' };

export function reviewRows(data: ReportData): Markup[] {
  const row = (review: Review, name: string, isOnCard: boolean) => {
    const { decision, assessment, feedback } = review;
    return html`<div class="row"><b class="tag ${decision === 'SHIP' ? 'good' : 'warn'}">${decision}</b> ${clip(`${assessment} ${feedback}`, 1000)} <span class="quiet">${name}</span>
${!isOnCard && [criteriaTable(review.criteria), screenshots(data, review.screenshots)]}</div>`;
  };
  return [
    ...data.entries.flatMap((it) =>
      it.review ? row(it.review, nameOf(it), it.outcome === 'task_complete') : [],
    ),
    ...data.plans.map(({ review, spec }) => row(review, `all of ${spec}`, false)),
  ];
}

export function criteriaTable(criteria: Criterion[] | undefined): Content {
  const rows = criteriaRows(criteria).map(
    ([verdict, asked, evidence]) =>
      html`<tr><td>${verdict && html`<b class="tag ${TONES[verdict]}">${verdict}</b>`}</td><td>${asked}</td><td class="quiet">${evidence}</td></tr>`,
  );
  return rows.length > 0 && html`<table class="criteria">${rows}</table>`;
}

export function screenshots(data: ReportData, paths: string[] = []): Content {
  return paths.map((path) => {
    const url = data.screenshots.get(path);
    return url && html`<img alt="${path}" src="${new Markup(url)}">`;
  });
}
