import { join } from 'node:path';
import { decodeText } from '../../base/encoding.ts';
import { clip, listSome, oneLine } from '../../base/text.ts';
import { removeCopy } from '../../copy/copy.ts';
import { objectionOf, type Review, reviewCaveats, unmetOf } from '../../loop/review.ts';
import { messagesNote } from '../../prompt/loop-notes.ts';
import { planReviewPrompt } from '../../prompt/review-prompts.ts';
import { bullets, note } from '../../prompt/template.ts';
import { assertCheckoutUsable } from '../../queue/checkout.ts';
import type { AgentSlot, QueueRun } from '../../queue/context.ts';
import { DEFAULT_RUN_OPTIONS } from '../../run/begin.ts';
import { boundedDiff, readMaterial } from '../../run/material.ts';
import { obtainReview, openReviewCopy } from '../../run/review-copy.ts';
import { specOf } from '../../sources/backlog/spec.ts';
import { appendHistory, readHistory } from '../../store/history.ts';
import type { Passed } from '../../store/ledger.ts';
import { messagesFile } from '../../store/side-file.ts';
import { describeError } from '../../system/describe-error.ts';
import { readIfPresent } from '../../system/files.ts';
import { git, unlessGitFails } from '../../system/git.ts';
import { publishable } from '../../system/leaks.ts';
import { loadBacklog } from '../backlog-file.ts';
import { addStory } from '../stories.ts';

const SPEC_LENGTH = 60_000;

/**
 * Has each plan whose last story has landed in this run reviewed as a whole, once.
 * Returns whether that has added stories for what is missing.
 */
export async function reviewPlans(run: QueueRun, slot: AgentSlot, signal: AbortSignal): Promise<boolean> {
  const { ledger, emit } = run;
  const { backlog, pr } = run.request.queue;
  if (!backlog || pr || run.options.review === false) return false;
  await run.sourceFiles.reload();
  const open = new Set(run.sourceFiles.list().open.map(({ item }) => specOf(item.task)));
  const { passed } = ledger.read();
  let hasAdded = false;
  for (const [spec, last] of new Map(passed.map((item) => [specOf(item.task), item]))) {
    if (!spec || open.has(spec) || passed.some((it) => it.hasEndedPlan && specOf(it.task) === spec)) continue;
    emit({
      type: 'notice',
      text: `Every story of ${spec} has landed. Reviewing the whole against its request.`,
    });
    const { review, whyUnreviewed } = await reviewPlan(run, slot, spec, signal).catch((error) => ({
      review: undefined,
      whyUnreviewed: describeError(error),
    }));
    if (signal.aborted) break;
    const stories = review && review.decision !== 'SHIP' ? addMissing(run, backlog, spec, review) : [];
    const result = resultOf(review, stories) ?? `It was not reviewed: ${whyUnreviewed}`;
    emit({ type: 'notice', text: `${spec}: ${result || 'The reviewer found nothing missing.'}` });
    if (review) appendHistory(run.place, { type: 'plan_reviewed', spec, review, stories });
    ledger.change((stored) => {
      const item = stored.passed.find(({ id }) => id === last.id) as Passed;
      // What is unmet has a story now, and with that its own verdict.
      const rows = (review?.criteria ?? []).flatMap((it) =>
        it.verdict === 'unmet' ? [] : { ...it, asked: `(whole plan) ${it.asked}` },
      );
      item.hasEndedPlan = true;
      item.isReviewed &&= review !== undefined;
      item.criteria = [...(item.criteria ?? []), ...rows];
      if (result) item.caveats = [...(item.caveats ?? []), `Of its plan as a whole: ${result}`];
    });
    hasAdded ||= stories.length > 0;
  }
  return hasAdded;
}

async function reviewPlan(run: QueueRun, { team, workspace }: AgentSlot, spec: string, signal: AbortSignal) {
  const { place, budget, deadlineMs, emit } = run;
  const options = { ...DEFAULT_RUN_OPTIONS, ...run.request.options };
  const bytes = readIfPresent(join(place.project, spec));
  const whyNot = bytes ? budget.halt()?.reason : `${spec} is gone.`;
  if (whyNot) return { review: undefined, whyUnreviewed: whyNot };
  await workspace.prepare(undefined, run.repository && (await assertCheckoutUsable(run)), signal);
  const openCopy = () => openReviewCopy(workspace.place, options, run.options.verify ?? [], signal);
  const material = { ...(await workOfPlan(run, spec)), reading: readMaterial(place.project, options) };
  return obtainReview(team.reviewer, openCopy, {
    ...options,
    name: 'plan-review',
    prompt: planReviewPrompt(clip(decodeText(bytes), SPEC_LENGTH), material),
    deny: run.options.deny,
    onUsage: budget.add,
    isSpent: () => budget.halt() !== undefined,
    mustYield: () => Date.now() >= deadlineMs,
    signal,
    emit,
  }).finally(() => removeCopy(workspace.place));
}

/** Its stories may have landed in earlier runs, and an older plan's may have had the same ids. */
async function workOfPlan({ place, source, repository }: QueueRun, spec: string) {
  const stories = loadBacklog(place, source.name).stories.filter((it) => specOf(it.description) === spec);
  const landed = [...readHistory(place)].flatMap((it) =>
    it.type === 'story_ended' && it.outcome === 'passed' ? it : [],
  );
  const ends = stories
    .flatMap(({ id }) => landed.findLast(({ story }) => story === id) ?? [])
    .sort((a, b) => a.at.localeCompare(b.at));
  const messages = [...ends.flatMap((it) => it.messages ?? []), ...(messagesFile(place).load() ?? [])];
  const lines = stories.map(({ id, title, acceptanceCriteria = [] }) =>
    oneLine(`${id}: ${[title, ...acceptanceCriteria].join('; ')}`, 600),
  );

  const first = ends[0]?.commit;
  const paths = [':/', ...source.paths.map((path) => `:(exclude)${path}`)];
  const args = ['diff-tree', '-p', '--find-renames', '--end-of-options', `${first}^`, 'HEAD', '--', ...paths];
  const patch = first && (await unlessGitFails(git(place.project, args)));
  return {
    diff: patch && repository ? boundedDiff(patch, repository.root) : note('diff-unknown'),
    notes: [note('review-stories', { items: bullets(lines) }), messagesNote([...new Set(messages)])],
  };
}

/** Returns their ids. They are no part of the plan, so no second review follows them. */
function addMissing({ place }: QueueRun, backlog: string, spec: string, review: Review): string[] {
  const unmet = unmetOf(review);
  const whole = { asked: 'The request is met as a whole', evidence: objectionOf(review) };
  return (unmet.length > 0 ? unmet : [whole]).map(({ asked, evidence }) =>
    addStory(place, backlog, {
      title: publishable(oneLine(asked, 100)),
      description: publishable(note('story-missing', { spec, finding: evidence || objectionOf(review) })),
      acceptanceCriteria: [publishable(asked)],
    }),
  );
}

/** Empty if there is nothing to say of it. */
function resultOf(review: Review | undefined, stories: string[]): string | undefined {
  if (stories.length > 0) return `The reviewer found things missing, which became ${listSome(stories, 10)}.`;
  return review && reviewCaveats(review).join(' ');
}
