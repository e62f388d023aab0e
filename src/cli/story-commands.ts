import type { Command } from 'commander';
import { backlogPath, loadBacklog } from '../app/backlog-file.ts';
import { packageFolder } from '../app/detect.ts';
import { init } from '../app/init.ts';
import { answerStory, showStory } from '../app/parked-stories.ts';
import { addStory, editStory, removeStory, type StoryChange, tickStory } from '../app/stories.ts';
import { listStories } from '../app/story-list.ts';
import { openPlace } from '../store/origin.ts';
import { readingLines, shownStoryText, storyText } from '../ui/story-text.ts';
import { commaList, here, pathInProject, repeatable, wholeNumber } from './arguments.ts';
import { example, remark, say, show } from './output.ts';

interface StoryFlags {
  backlog?: string;
  id?: string;
  title?: string;
  description?: string;
  accept?: string[];
  priority?: number;
  dependsOn?: string[];
  verify?: string;
  testWrites?: boolean;
  reopen?: boolean;
  json?: boolean;
}

export function addStoryCommands(program: Command): void {
  program
    .command('init')
    .description('write settings, guardrails and an empty backlog, where they are missing')
    .addHelpText('after', example('omk-ralph init'))
    .action(async () => {
      const { project, home } = here('new');
      await init(openPlace(packageFolder(process.cwd(), project), home), say);
    });

  const story = program
    .command('story')
    .description("keep the project's backlog")
    .addHelpText('after', example('omk-ralph story list'));
  const command = (name: string) =>
    story.command(name).option('--backlog <file>', "the backlog (default: the last run's, or prd.json)");
  const commandWithId = (name: string) => command(name).argument('<id>', 'the story');

  withFields(command('add'))
    .description('add a story, also while a run is working')
    .argument('<title...>', 'what the story is')
    .option('--id <id>', 'its id (default: the next in line)')
    .addHelpText(
      'after',
      example('omk-ralph story add "Export as CSV" --accept "has a header row" --depends-on US-001'),
    )
    .action((words: string[], flags: StoryFlags) => {
      const id = addStory(...backlogOf(flags), { ...changeOf(flags), id: flags.id, title: words.join(' ') });
      say(`Added ${id}.`);
    });

  withFields(commandWithId('edit'))
    .description("replace some of a story's fields")
    .option('--title <text>', 'what the story is')
    .option('--reopen', 'have it done again')
    .addHelpText('after', example('omk-ralph story edit US-002 --priority 1'))
    .action((id: string, flags: StoryFlags) => {
      editStory(...backlogOf(flags), id, changeOf(flags), flags.reopen);
      say(`Changed ${id}.`);
    });

  commandWithId('show')
    .description('show a story: why it is parked, its branch, its attempts and the failing output')
    .option('--json', 'print one JSON object')
    .addHelpText('after', example('omk-ralph story show US-002'))
    .action((id: string, flags: StoryFlags) => {
      const shown = showStory(...backlogOf(flags), id);
      show(flags.json, shown, shownStoryText(shown));
    });

  commandWithId('answer')
    .description('answer a parked story, which then goes on from its work')
    .argument('<text...>', 'the answer')
    .addHelpText('after', example('omk-ralph story answer US-002 "use the test key in .env"'))
    .action((id: string, words: string[], flags: StoryFlags) =>
      say(answerStory(...backlogOf(flags), id, words.join(' '))),
    );

  commandWithId('retry')
    .description('have a parked story go on from its work')
    .addHelpText('after', example('omk-ralph story retry US-002'))
    .action((id: string, flags: StoryFlags) => say(answerStory(...backlogOf(flags), id)));

  commandWithId('done')
    .description('tick a story that was finished some other way')
    .addHelpText('after', example('omk-ralph story done US-002'))
    .action((id: string, flags: StoryFlags) => say(tickStory(...backlogOf(flags), id)));

  commandWithId('rm')
    .description('remove a story from the backlog')
    .addHelpText('after', example('omk-ralph story rm US-002'))
    .action((id: string, flags: StoryFlags) => say(removeStory(...backlogOf(flags), id)));

  command('list')
    .description('show the stories in the order of work')
    .option('--json', 'print one JSON array')
    .addHelpText('after', example('omk-ralph story list --json'))
    .action((flags: StoryFlags) => {
      const [place, path] = backlogOf(flags);
      const backlog = loadBacklog(place, path);
      const stories = listStories(place, path, backlog);
      show(flags.json, stories, stories.map(storyText).join('\n') || 'The backlog is empty.');
      // Not among the stories, whose lines scripts may read.
      if (!flags.json && stories.length + backlog.notices.length > 0) remark(...readingLines(path, backlog));
    });
}

function withFields(command: Command): Command {
  return command
    .option('--description <text>', 'the details')
    .option('--accept <text>', 'an acceptance criterion; repeatable', repeatable)
    .option('--priority <n>', '1 goes first (default: last)', wholeNumber(0))
    .option('--depends-on <ids>', 'stories that must pass first; repeatable, or with commas', commaList)
    .option('--verify <command>', 'its validationCommand')
    .option('--test-writes', 'let it change tests (the default)')
    .option('--no-test-writes', 'refuse "done" while tests differ from the start');
}

function backlogOf({ backlog }: StoryFlags) {
  const place = here('existing');
  return [place, backlogPath(place, backlog && pathInProject(place, backlog))] as const;
}

function changeOf({ title, description, accept, priority, dependsOn, verify, testWrites }: StoryFlags) {
  const noTestWrites = testWrites === undefined ? undefined : !testWrites;
  const renamed = { acceptanceCriteria: accept, validationCommand: verify, noTestWrites };
  return { title, description, priority, dependsOn, ...renamed } satisfies StoryChange;
}
