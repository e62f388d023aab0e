import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { coerce, describeInvalid, isObject, onlyGiven, validateFields } from '../base/fields.ts';
import { clip, listSome, oneLine } from '../base/text.ts';
import * as format from '../generated/review.js';
import { asText, isNothing } from './state.ts';

const TEXT_LENGTH = 6000;
const KEPT_CRITERIA = 40;
const SHOWN_CRITERIA = 12;
/** The most doubtful first. */
const VERDICTS = ['unmet', 'unchecked', 'met'] as const;

/** One thing that was asked for, and how the reviewer found it. */
export interface Criterion {
  asked: string;
  verdict: (typeof VERDICTS)[number];
  evidence: string;
}

export interface Review
  extends Required<Pick<format.ReviewFields, 'decision' | 'assessment' | 'feedback' | 'evidence'>> {
  /** Nothing if the reviewer has judged only the whole. */
  criteria?: Criterion[];
  /** Our copies of those that its evidence names. */
  screenshots?: string[];
  /** The files changed while it was under way. */
  isStale?: boolean;
}

/** `accept` are the user's criteria, which the reviewer was given as C1, C2 and so on. */
export function readReview(
  bytes: Uint8Array,
  accept: string[] = [],
): { review: Review } | { problem: string } {
  const { fields: written, problem, locate } = readEditedJson(bytes, Object.keys(format.properties));
  if (problem) return { problem };
  const fields = coerce(written, format);
  if (typeof fields.decision === 'string') fields.decision = fields.decision.trim().toUpperCase();
  if (Array.isArray(fields.feedback)) fields.feedback = fields.feedback.map(asText).join('\n');
  if (Array.isArray(fields.criteria)) fields.criteria = fields.criteria.map(normalizeCriterion);
  const result = validateFields(fields.decision === 'REVISE' ? normalizeObjection(fields) : fields, format);
  if (result.kind === 'invalid') return { problem: describeInvalid(result, locate) };

  const { decision, assessment, feedback = '', evidence, criteria: marked } = result.value;
  const criteria = marked?.length ? completeCriteria(marked, accept) : undefined;
  return {
    review: {
      decision: decision === 'SHIP' && unmetOf({ criteria }).length > 0 ? 'REVISE' : decision,
      assessment: clip(assessment, TEXT_LENGTH),
      feedback: clip(feedback, TEXT_LENGTH),
      evidence: evidence.slice(0, 10).map((item) => clip(item, 300)),
      ...(criteria && { criteria }),
    },
  };
}

function normalizeCriterion(row: unknown): unknown {
  if (!isObject(row)) return row;
  const evidence = [row.evidence ?? []].flat().map(asText).join('; ');
  return {
    ...row,
    verdict: asText(row.verdict ?? '')
      .trim()
      .toLowerCase(),
    evidence,
  };
}

/** A malformed REVISE still counts: if it were refused as invalid, a conversation's claim might stand unreviewed. */
function normalizeObjection({ assessment, feedback, evidence, criteria }: Fields): Fields {
  const texts = (...values: unknown[]) => values.flat().flatMap((it) => (it ? asText(it).trim() || [] : []));
  const rows = [criteria]
    .flat()
    .filter(isObject)
    .map((row) => ({
      ...row,
      asked: texts(row.asked, row.evidence)[0] ?? '?',
      verdict: VERDICTS.find((it) => it === row.verdict) ?? 'unmet',
    }));
  const seen = texts(evidence);
  return onlyGiven({
    decision: 'REVISE',
    assessment: texts(assessment, feedback, criteria)[0],
    feedback: texts(feedback)[0],
    evidence: seen.length > 0 ? seen : ['No evidence was given.'],
    criteria: rows,
  });
}

/** A criterion that the reviewer has passed over is unchecked. */
function completeCriteria(
  marked: NonNullable<format.ReviewFields['criteria']>,
  accept: string[],
): Criterion[] {
  const rows = marked.map(({ asked, verdict, evidence = '' }) => {
    const number = /^\W*C(\d+)\b/.exec(String(asked))?.[1];
    return { asked: accept[Number(number) - 1] ?? String(asked), verdict, evidence };
  });
  const missed = accept
    .filter((text) => !rows.some(({ asked }) => asked.trim().toLowerCase() === text.trim().toLowerCase()))
    .map((asked) => ({ asked, verdict: 'unchecked' as const, evidence: '' }));
  return doubtfulFirst([...rows, ...missed])
    .slice(0, KEPT_CRITERIA)
    .map((row) => ({ ...row, asked: oneLine(row.asked, 300), evidence: oneLine(row.evidence, 500) }));
}

export function doubtfulFirst(criteria: Criterion[]): Criterion[] {
  return criteria.toSorted((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
}

export function unmetOf({ criteria = [] }: Pick<Review, 'criteria'>): Criterion[] {
  return criteria.filter(({ verdict }) => verdict === 'unmet');
}

/** A short table: each row has the verdict, what was asked, and the evidence. */
export function criteriaRows(criteria: Criterion[] = []): [string, string, string][] {
  const rows = criteria
    .slice(0, SHOWN_CRITERIA)
    .map(({ verdict, asked, evidence }): [string, string, string] => [verdict, asked, evidence]);
  const more = criteria.length - SHOWN_CRITERIA;
  return more > 0 ? [...rows, ['', `and ${more} more`, '']] : rows;
}

/** Why it sends the work back, in short. */
export function objectionOf(review: Review): string {
  const unmet = unmetOf(review).map(({ asked }) => asked);
  return review.feedback || (unmet.length > 0 ? `Unmet: ${listSome(unmet, 5)}.` : review.assessment);
}

/** What the user should know of the last review of work that stands. */
export function reviewCaveats(review: Review | undefined): string[] {
  if (!review) return [];
  if (review.decision !== 'SHIP')
    return [`The last review had asked for changes: ${oneLine(objectionOf(review), 600)}`];
  const unchecked = (review.criteria ?? []).flatMap((it) => (it.verdict === 'unchecked' ? it.asked : []));
  return [
    ...(review.isStale ? ['Files changed during the review, which has not seen that.'] : []),
    ...(unchecked.length > 0 ? [`The reviewer did not check: ${oneLine(listSome(unchecked, 5), 600)}.`] : []),
    ...(isNothing(review.feedback) ? [] : [`The reviewer remarks: ${oneLine(review.feedback, 1000)}`]),
  ];
}
