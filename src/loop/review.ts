import { readEditedJson } from '../base/edited-json.ts';
import { coerce, validateFields } from '../base/fields.ts';
import { clip } from '../base/text.ts';
import * as format from '../generated/review.js';
import { asText } from './state.ts';

const TEXT_LENGTH = 6000;

export type Review = Required<Pick<format.ReviewFields, 'decision' | 'assessment' | 'feedback' | 'evidence'>>;

export function readReview(bytes: Uint8Array): { review: Review } | { problem: string } {
  const { fields: written, problem, locate } = readEditedJson(bytes, Object.keys(format.properties));
  if (problem) return { problem };
  const fields = coerce(written, format);
  if (typeof fields.decision === 'string') fields.decision = fields.decision.trim().toUpperCase();
  if (Array.isArray(fields.feedback)) fields.feedback = fields.feedback.map(asText).join('\n');
  const result = validateFields(fields, format);
  if (result.kind === 'invalid')
    return { problem: `${locate(result.key)}"${result.key}" ${result.complaint}` };

  const { decision, assessment, feedback = '', evidence } = result.value;
  return {
    review: {
      decision,
      assessment: clip(assessment, TEXT_LENGTH),
      feedback: clip(feedback, TEXT_LENGTH),
      evidence: evidence.slice(0, 10).map((item) => clip(item, 300)),
    },
  };
}
