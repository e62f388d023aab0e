import { expectCode, inSandbox, median, timeMs } from './measure.ts';

const AGENT = `sleep 4; mktemp work.XXXXXX; echo '{"status":"done","reason":"OMK_RALPH_DONE"}' > .omk/state/ralph-state.json`;
const storiesUpTo = (count: number, fields: (id: number) => object = () => ({})) =>
  Array.from({ length: count }, (_, id) => ({
    id: `US-${id}`,
    title: `Story ${id}`,
    passes: false,
    ...fields(id),
  }));

/** Eight independent stories, with an agent that takes 4 s. */
export async function parallel() {
  const rows = [];
  for (const count of ['1', '4']) {
    const ms = await inSandbox((box) => {
      box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
      box.git('init', '-q');
      box.git('commit', '-qm', 'Begin', '--allow-empty');
      box.write('prd.json', { userStories: storiesUpTo(8) });
      const args = [
        'run',
        '--backlog',
        '--no-review',
        '--verify',
        'true',
        '--parallel',
        count,
        '--agent-command',
        AGENT,
      ];
      return timeMs(async () => expectCode(0, await box.cli(args)));
    });
    rows.push({ case: `--parallel ${count}`, ms: Math.round(ms) });
  }
  return rows.map((row) => ({ ...row, 'times sooner': Number((rows[0].ms / row.ms).toFixed(2)) }));
}

export function status() {
  return inSandbox(async (box) => {
    const measure = async (name: string) => {
      const timesMs = [];
      for (let run = 0; run < 9; run++)
        timesMs.push(await timeMs(async () => expectCode(0, await box.cli(['status']))));
      return { case: name, ms: Math.round(median(timesMs)) };
    };
    await box.cli(['run', 'hello', '--agent-command', 'true', '--max-iterations', '1']);
    const rows = [await measure('no backlog')];
    const details = (id: number) => ({
      description: 'As a user, I want this story, so that the next one can build on it.',
      acceptanceCriteria: ['It works', 'Its tests pass'],
      priority: id,
      dependsOn: id > 0 ? [`US-${id - 1}`] : [],
    });
    box.write('prd.json', { userStories: storiesUpTo(10_000, details) });
    box.write('.omk/state/history.jsonl', box.read('.omk/state/history.jsonl').repeat(100_000));
    rows.push(await measure('10,000 stories, 100,000 history lines'));
    return rows.map((row) => ({ ...row, ratio: Number((row.ms / rows[0].ms).toFixed(1)) }));
  });
}
