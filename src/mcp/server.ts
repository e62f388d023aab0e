import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { version } from '../../package.json';
import { chooseAgent } from '../agent/choose-agent.ts';
import { backlogPath } from '../app/backlog-file.ts';
import { detach } from '../app/detach.ts';
import { recentActivity } from '../app/follow.ts';
import { readLog, savedPrompt, transcript } from '../app/log.ts';
import { plan } from '../app/manager/plan.ts';
import { survey } from '../app/manager/survey.ts';
import { answerStory, showStory } from '../app/parked-stories.ts';
import { projectStatus } from '../app/project-status.ts';
import { listProjects } from '../app/projects.ts';
import { addStory, editStory, removeStory } from '../app/stories.ts';
import { listStories } from '../app/story-list.ts';
import { UsageError } from '../base/error.ts';
import { refuseOverAndon } from '../control/andon.ts';
import { cancelFromOutside } from '../control/commands.ts';
import { withNextStep } from '../control/project-view.ts';
import { steerLoop } from '../control/steer.ts';
import { type NoteName, note } from '../prompt/template.ts';
import { SANDBOX_KINDS } from '../sandbox/choose.ts';
import { findPlace } from '../store/find-project.ts';
import type { Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { redact } from '../system/secrets.ts';
import { planText } from '../ui/manager-text.ts';

/** A tool's description is the note `tool-NAME`. */
type ToolName<Note = NoteName> = Note extends `tool-${infer Name}` ? Name : never;

const DEFAULT_LIMIT = 50;
const count = z.number().int().positive();
const STORY_FIELDS = {
  description: z.string().optional(),
  acceptanceCriteria: z.array(z.string()).optional(),
  priority: z.number().int().min(0).optional(),
  dependsOn: z.array(z.string()).optional(),
  noTestWrites: z.boolean().optional(),
};

/** No tool takes a command: a check comes from the user, or from the planner, whose commands are shown. */
export async function serveMcp(): Promise<void> {
  const server = new McpServer({ name: 'omk-ralph', version });
  const tool = <Shape extends z.ZodRawShape>(
    name: ToolName,
    effect: 'reads' | 'writes',
    shape: Shape,
    action: (place: Place, input: z.infer<z.ZodObject<Shape>>) => unknown,
  ): void => {
    const inputSchema: z.ZodType = z.strictObject({
      project: z.string().describe(note('tool-project')).optional(),
      ...shape,
    });
    const annotations = { readOnlyHint: effect === 'reads' };
    const config = { description: note(`tool-${name}`), inputSchema, annotations };
    server.registerTool(name, config, async (given) => {
      const { project = '.', ...input } = given as { project?: string };
      try {
        if (!existsSync(project))
          throw new UsageError(`The folder ${project} does not exist. Give the project's absolute path.`);
        const purpose = ['run', 'plan', 'survey'].includes(name) ? 'new' : 'existing';
        const place = findPlace(resolve(project), purpose);
        const result = await action(place, input as z.infer<z.ZodObject<Shape>>);
        const text = typeof result === 'string' ? result : JSON.stringify(result);
        return { content: [{ type: 'text', text: redact(text) }] };
      } catch (error) {
        return { content: [{ type: 'text', text: describeError(error) }], isError: true };
      }
    });
  };

  tool('status', 'reads', {}, projectStatus);
  tool('story_list', 'reads', { limit: count.optional() }, (place, { limit = DEFAULT_LIMIT }) => {
    const stories = listStories(place, backlogPath(place));
    return { total: stories.length, stories: stories.slice(0, limit) };
  });
  const add = { title: z.string(), id: z.string().optional(), ...STORY_FIELDS };
  tool('story_add', 'writes', add, (place, story) => ({ id: addStory(place, backlogPath(place), story) }));
  const edit = {
    id: z.string(),
    title: z.string().optional(),
    reopen: z.boolean().optional(),
    ...STORY_FIELDS,
  };
  tool('story_edit', 'writes', edit, (place, { id, reopen, ...change }) => {
    editStory(place, backlogPath(place), id, change, reopen);
    return { id };
  });
  const id = z.string();
  tool('story_show', 'reads', { id }, (place, story) => showStory(place, backlogPath(place), story.id));
  tool('story_answer', 'writes', { id, text: z.string() }, (place, story) =>
    answerStory(place, backlogPath(place), story.id, story.text),
  );
  tool('story_retry', 'writes', { id }, (place, story) => answerStory(place, backlogPath(place), story.id));
  tool('story_rm', 'writes', { id }, (place, story) => removeStory(place, backlogPath(place), story.id));
  const run = {
    task: z.string().optional(),
    backlog: z.boolean().optional(),
    github: z.string().trim().min(1).optional(),
    pr: z.boolean().optional(),
    resume: z.boolean().optional(),
    max_iterations: count.optional(),
    max_tokens: count.optional(),
    max_cost: z.number().positive().optional(),
    parallel: count.max(32).optional(),
    worktree: z.boolean().optional(),
    fallback_model: z.string().min(1).optional(),
  };
  tool(
    'run',
    'writes',
    run,
    async (place, { task, backlog, github, pr, resume, parallel, worktree, fallback_model, ...flags }) => {
      if ([task !== undefined, backlog, github, resume].filter(Boolean).length !== 1) {
        throw new UsageError('Give exactly one of task, backlog, github and resume.');
      }
      // Only a person releases the cord.
      await transact(place, refuseOverAndon);
      const queue = {
        ...(backlog && { backlog: backlogPath(place) }),
        ...(github && { github }),
        ...(pr && { pr }),
        ...(parallel && { parallel }),
        ...(worktree !== undefined && { worktree }),
      };
      const options = fallback_model ? { fallbackModel: fallback_model } : {};
      return detach(place, { task, resume, queue, flags, options }, false);
    },
  );
  tool('survey', 'reads', { source: z.string().optional() }, ({ project }, { source }) =>
    survey(source ?? project),
  );
  const planning = new Set<string>();
  const request = { request: z.string().optional(), split: id.optional(), review: z.boolean().optional() };
  tool('plan', 'writes', request, async (place, { request = '', split, review = true }) => {
    // A client that has stopped waiting may ask again, while the first plan is still on its way.
    if (planning.has(place.project))
      throw new UsageError('A plan is being made here already. Its stories will show in story_list.');
    planning.add(place.project);
    const host = {
      place,
      chooseAgent,
      sandboxKinds: SANDBOX_KINDS,
      interrupt: new AbortController().signal,
      emit() {},
    };
    const planned = plan(host, {
      request,
      split,
      backlog: backlogPath(place),
      options: {},
      isReviewed: review,
    });
    return planText(await planned.finally(() => planning.delete(place.project)));
  });
  tool('cancel', 'writes', {}, cancelFromOutside);
  tool('steer', 'writes', { text: z.string() }, async (place, { text }) =>
    withNextStep(place, await transact(place, (tx) => steerLoop(tx, text))),
  );
  const history = { failed: z.boolean().optional(), since: z.string().optional(), limit: count.optional() };
  tool('history', 'reads', history, (place, { limit = DEFAULT_LIMIT, ...filter }) =>
    readLog(place, filter).slice(-limit),
  );
  const entry = { number: count, review: z.boolean().optional() };
  tool('prompt', 'reads', entry, (place, { number, review }) => savedPrompt(place, String(number), review));
  tool('transcript', 'reads', entry, (place, { number, review }) =>
    transcript(place, String(number), review),
  );
  tool('activity', 'reads', { limit: count.optional() }, (place, { limit = DEFAULT_LIMIT }) =>
    recentActivity(place, limit),
  );
  tool('list', 'reads', {}, ({ home }) => listProjects(home));

  await server.connect(new StdioServerTransport());
}
