import criticTemplate from '../../../prompts/manager/critic.md';
import planTemplate from '../../../prompts/manager/plan.md';
import { DEFAULT_DENY, deniedBy } from '../../agent/deny.ts';
import { UsageError } from '../../base/error.ts';
import { PLAN_PATH, REVIEW_PATH, SETTINGS_PATH } from '../../base/paths.ts';
import { clip, oneLine } from '../../base/text.ts';
import { secretsIn } from '../../git/secret-scan.ts';
import type { RunOptions } from '../../loop/loop.ts';
import { failureLines } from '../../loop/proof.ts';
import { type Review, readReview } from '../../loop/review.ts';
import type { Usage } from '../../loop/usage.ts';
import { fileNote } from '../../prompt/run-prompts.ts';
import { bullets, fill, note, paragraphs } from '../../prompt/template.ts';
import { detectChecks } from '../../proof/detect.ts';
import { withAgentSettings } from '../../run/agent-options.ts';
import { DEFAULT_RUN_OPTIONS } from '../../run/begin.ts';
import type { RunHost } from '../../run/context.ts';
import { readMaterial } from '../../run/material.ts';
import { type Backlog, fileOf } from '../../sources/backlog/backlog.ts';
import type { Story, StoryEdit } from '../../sources/backlog/story.ts';
import type { Place } from '../../store/place.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { isIgnored } from '../../system/git.ts';
import { hasOnlyPlans } from '../../system/project-files.ts';
import { loadBacklogOrEmpty } from '../backlog-file.ts';
import { showStory } from '../parked-stories.ts';
import { indexOfStory, nextId, ownIds, refuseIfAtWork } from '../stories.ts';
import { adoptPlan, withFreeIds } from './adopt-plan.ts';
import { type Adviser, consult } from './consult.ts';
import { addSettings, ensureFirstCommit } from './new-project.ts';
import { type Plan, type PlanRules, readPlan } from './plan-file.ts';
import { survey, surveyText } from './survey.ts';
import { tryPlan } from './try-plan.ts';

const MAX_REVIEWS = 2;
const LONGEST_REQUEST = 200_000;
const SHOWN_STORIES = 100;

interface PlanRequest {
  /** With `split`, it is advice, and may be empty. */
  request: string;
  /** The id of a parked story that the plan is to replace. */
  split?: string;
  backlog: string;
  options: Partial<RunOptions>;
  isReviewed: boolean;
}

export interface Planned {
  backlog: string;
  /** The path of the spec. With a `question`, nothing was written. */
  spec: string | null;
  question: string | null;
  stories: StoryEdit[];
  /** The checks that each of them gets, beside its own. */
  checks: string[];
  /** What the planner has chosen where the request is silent, and what it has added to the settings. */
  assumptions: string[];
  settings: Plan['settings'];
  /** What the critic still has against the plan. */
  objection: string | null;
  notices: string[];
  usage: Usage | null;
}

/** Has a fresh context split a request into stories, and another criticise them, and adds them to the backlog. */
export async function plan(
  host: RunHost,
  { request, split, backlog: path, options: given, isReviewed }: PlanRequest,
): Promise<Planned> {
  const { place } = host;
  if (split === undefined && request.trim() === '')
    throw new UsageError('There is nothing to plan. Give a request, --task-file or --split.');
  if (request.length > LONGEST_REQUEST)
    throw new UsageError('The request is over 200,000 characters. Name its file in a short request.');
  const backlog = loadBacklogOrEmpty(place, path);
  const saved = loadSettings(place);
  const options = withAgentSettings(place, saved, given);
  const wanted = split === undefined ? request : splitRequest(place, path, backlog, split, request);
  const { verify = [], setup, deny = DEFAULT_DENY } = saved;
  const checks = [...new Set([...verify, ...backlog.checks])];
  const isUnchecked = checks.length + detectChecks(place.project).length === 0 && split === undefined;
  const others = backlog.stories.filter(({ id }) => id !== split);
  const notes = paragraphs([
    note('plan-survey', { survey: surveyText(await survey(place.project, host.interrupt)) }),
    checks.length > 0 && note('plan-checks', { items: bullets(checks) }),
    isUnchecked && note('plan-settings'),
    hasOnlyPlans(place.project) && others.length === 0 && note('plan-new-project'),
    others.length > 0 && note('plan-backlog', { file: path, items: bullets(storyLines(others)) }),
    ...readMaterial(place.project, { ...DEFAULT_RUN_OPTIONS, ...options }).rules.map(fileNote),
  ]);

  const { answer, review, usage } = await consult(
    host,
    { ...options, hasCritic: isReviewed },
    async (adviser) => {
      const rules: PlanRules = {
        known: others.map(({ id }) => id),
        hasChecks: checks.length > 0,
        lacking: isUnchecked ? ['verify', ...(setup ? [] : ['setup' as const])] : [],
        async faultOf(command) {
          if (secretsIn('', command).length > 0)
            return 'has a check with a secret in it; read that from the environment';
          if (command.includes(adviser.folder)) return 'has a check with an absolute path; make it relative';
          return (await deniedBy(command, deny, async () => '')) && 'has a check that the project denies';
        },
      };
      const values = { request: wanted, notes, id: nextId(ownIds(backlog)) };
      const drafted = await draft(adviser, values, rules, isReviewed);
      return { ...drafted, usage: adviser.usage() };
    },
  );
  const objection = review && review.decision !== 'SHIP' ? review.feedback || review.assessment : null;
  const { assumptions } = answer;
  const common = { backlog: path, checks, assumptions, objection, usage, question: answer.question ?? null };
  if (answer.question) return { ...common, spec: null, stories: [], settings: {}, notices: [] };

  const { settings, notices } = await tryPlan(host, options, {
    ...answer,
    stories: withFreeIds(answer.stories, backlog),
  });
  const adopted = adoptPlan(place, path, answer, { request: wanted, split });
  addSettings(place, settings);
  notices.push(
    ...adopted.notices,
    ...(await ensureFirstCommit(place, [fileOf(path), adopted.spec, SETTINGS_PATH])),
  );
  if (await isIgnored(place.project, adopted.spec))
    notices.push(
      `Git ignores ${adopted.spec}, to which the stories point, so other clones will lack it. Add \`!.omk/\` to .gitignore.`,
    );
  return { ...common, ...adopted, settings, notices };
}

async function draft(
  { ask }: Adviser,
  values: { request: string; notes: string; id: string },
  rules: PlanRules,
  isReviewed: boolean,
): Promise<{ answer: Plan; review?: Review }> {
  for (let [reviews, revision] = [1, '']; ; reviews++) {
    let written = '';
    const answer = await ask({
      phase: 'plan',
      role: 'planner',
      path: PLAN_PATH,
      prompt: fill(planTemplate, values) + revision,
      read(bytes) {
        written = bytes.toString();
        return readPlan(bytes, rules);
      },
    });
    if (answer.question || !isReviewed) return { answer };
    const review = await ask<Review>({
      phase: 'review',
      role: 'critic',
      path: REVIEW_PATH,
      prompt: fill(criticTemplate, { ...values, plan: written }),
      async read(bytes) {
        const read = readReview(bytes);
        return 'review' in read ? { answer: read.review } : { faults: [read.problem] };
      },
    });
    if (review.decision !== 'REVISE' || reviews === MAX_REVIEWS) return { answer, review };
    revision = `\n\n${note('plan-revise', { plan: written, feedback: review.feedback || review.assessment })}`;
  }
}

function splitRequest(place: Place, path: string, backlog: Backlog, id: string, advice: string): string {
  const story = backlog.stories[indexOfStory(path, backlog.stories, id)] as Story;
  refuseIfAtWork(place, id);
  const { status, reason, branch, failure, attempts, answers } = showStory(place, path, id);
  if (reason === undefined || ['held', 'dropped', 'review', 'passed'].includes(status))
    throw new UsageError(
      `${id} is ${status}, and only a parked story is split. \`omk-ralph story rm ${id}\` removes it.`,
    );
  const history = [
    `Parked: ${reason}`,
    ...attempts.slice(-10).map((it) => `${it.outcome}: ${oneLine(it.reason, 500)}`),
    ...(failure ? [failureLines(failure, 30).join('\n  ')] : []),
    ...[...answers, advice.trim()].filter(Boolean).map((text) => `The user says: ${text}`),
    ...(branch ? [`Its unfinished work is on the branch ${branch}. The new stories begin without it.`] : []),
  ];
  const { stage, hasDerivedId, passes, ...shown } = story;
  return note('plan-split', {
    story: clip(JSON.stringify(shown, null, 2), 20_000),
    history: bullets(history),
  });
}

function storyLines(stories: Story[]): string[] {
  const latest = stories
    .toSorted((a, b) => Number(b.passes ?? 0) - Number(a.passes ?? 0))
    .slice(-SHOWN_STORIES);
  return latest.map(({ id, title, passes }) => `${id}: ${oneLine(title, 100)} (${passes ? 'done' : 'open'})`);
}
