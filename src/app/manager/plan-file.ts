import { readEditedJson } from '../../base/edited-json.ts';
import { isObject } from '../../base/fields.ts';
import { PLAN_PATH } from '../../base/paths.ts';
import { plainText } from '../../base/text.ts';
import { BacklogError, readBacklog } from '../../sources/backlog/backlog.ts';
import { openStories } from '../../sources/backlog/order.ts';
import { asList, fieldText, keyOf, type Story } from '../../sources/backlog/story.ts';

const MAX_STORIES = 50;

/** What the planner has written. */
export interface Plan {
  spec: string;
  /** Each after those that it depends on. */
  stories: Story[];
  /** What it has chosen where the request is silent. */
  assumptions: string[];
  /** What it proposes for a project that has no checks. */
  settings: { verify?: string[]; setup?: string };
  /** What it must know before it can plan. Then there are no stories. */
  question?: string;
}

export interface PlanRules {
  /** The ids of the backlog, which a new story may depend on. */
  known: string[];
  /** Whether the project has checks that every story gets. */
  hasChecks: boolean;
  /** Those of the settings that the planner may propose. */
  lacking: ('verify' | 'setup')[];
  /** Why a story may not have this check. */
  faultOf(command: string): Promise<string | undefined>;
}

export async function readPlan(
  bytes: Buffer,
  rules: PlanRules,
): Promise<{ answer: Plan } | { faults: string[] }> {
  const { fields, problem } = readEditedJson(bytes, [
    'stories',
    'spec',
    'question',
    'assumptions',
    'verify',
    'setup',
  ]);
  if (problem) return { faults: [problem] };
  const [spec, question] = [fieldText(fields.spec).trim(), fieldText(fields.question).trim()];
  const written = Array.isArray(fields.stories) ? fields.stories : [];
  const [verify, setup] = [asList(fields.verify), asList(fields.setup).join(' && ')];
  const settings = {
    ...(rules.lacking.includes('verify') && verify.length > 0 && { verify }),
    ...(rules.lacking.includes('setup') && setup && { setup }),
  };
  const common = { spec, assumptions: asList(fields.assumptions), settings };
  if (written.length === 0 && question) return { answer: { ...common, stories: [], question } };
  if (written.length === 0 || written.length > MAX_STORIES)
    return { faults: [`"stories" must be a list of 1 to ${MAX_STORIES} stories`] };

  // Stand-ins for the backlog's stories let the usual reader judge the dependencies.
  const own = new Set(written.map((it) => (isObject(it) ? fieldText(it[keyOf(it, 'id') ?? '']).trim() : '')));
  const standIns = rules.known.filter((id) => !own.has(id)).map((id) => ({ id, title: id, passes: true }));
  let stories: Story[];
  try {
    const whole = Buffer.from(JSON.stringify({ stories: [...written.map(withOwnNames), ...standIns] }));
    stories = readBacklog(PLAN_PATH, whole).stories.slice(0, written.length);
  } catch (error) {
    if (!(error instanceof BacklogError)) throw error;
    return { faults: [error.problem] };
  }

  // The user must be able to read all of it.
  const faultOf = async (command: string) =>
    plainText(command) !== command || command.includes('\n')
      ? 'has a check that is not one line of plain text'
      : rules.faultOf(command);
  const faults: string[] = [];
  for (const command of Object.values(settings).flat()) {
    const fault = await faultOf(command);
    if (fault) faults.push(`"verify" or "setup" ${fault}`);
  }
  for (const { id, passes, held, acceptanceCriteria = [], validationCommand: command = '' } of stories) {
    const found = [
      (passes || held) && 'is not open',
      acceptanceCriteria.length === 0 && 'has no acceptanceCriteria',
      !command.trim() && !rules.hasChecks && !settings.verify && 'has no validationCommand',
      await faultOf(command),
    ];
    faults.push(...found.flatMap((fault) => (fault ? `${id} ${fault}` : [])));
  }
  return faults.length > 0 ? { faults } : { answer: { ...common, stories: inOrder(stories) } };
}

/** Under its own name, a dependency on no story is a fault. */
function withOwnNames(story: unknown): unknown {
  if (!isObject(story)) return story;
  const { [keyOf(story, 'dependsOn') ?? '']: dependsOn, ...rest } = story;
  return { ...rest, dependsOn: asList(dependsOn) };
}

function inOrder(stories: Story[]): Story[] {
  const next = openStories({ stories }).find(({ waitsFor }) => waitsFor.length === 0);
  return next ? [next, ...inOrder(stories.filter(({ id }) => id !== next.id))] : [];
}
