import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { version } from '../../package.json';
import { detach } from '../app/detach.ts';
import { readLog, savedPrompt } from '../app/log.ts';
import { projectStatus } from '../app/project-status.ts';
import { addStory, backlogPath, editStory, listStories } from '../app/stories.ts';
import { UsageError } from '../base/error.ts';
import { refuseOverAndon } from '../control/andon.ts';
import { cancelLoop } from '../control/commands.ts';
import { steerLoop } from '../control/steer.ts';
import { type NoteName, note } from '../prompt/template.ts';
import { openPlace } from '../store/origin.ts';
import { findProject, type Place } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { describeError } from '../system/describe-error.ts';
import { ralphHome } from '../system/folders.ts';
import { redact } from '../system/secrets.ts';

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

/** No tool takes a command: what a run executes as a check comes from the user alone. */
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
        const purpose = name === 'run' ? 'new' : 'existing';
        const place = openPlace(findProject(resolve(project), purpose), ralphHome());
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
  const run = {
    task: z.string().optional(),
    backlog: z.boolean().optional(),
    resume: z.boolean().optional(),
    max_iterations: count.optional(),
    parallel: count.max(32).optional(),
  };
  tool('run', 'writes', run, async (place, { task, backlog, resume, max_iterations, parallel }) => {
    if ([task !== undefined, backlog, resume].filter(Boolean).length !== 1) {
      throw new UsageError('Give exactly one of task, backlog and resume.');
    }
    // Only a person releases the cord.
    await transact(place, refuseOverAndon);
    const queue = { ...(backlog && { backlog: backlogPath(place) }), ...(parallel && { parallel }) };
    const flags = max_iterations ? { max_iterations } : {};
    return detach(place, { task, resume, queue, flags, options: {} }, false);
  });
  tool('cancel', 'writes', {}, (place) => transact(place, cancelLoop));
  tool('steer', 'writes', { text: z.string() }, (place, { text }) =>
    transact(place, (tx) => steerLoop(tx, text)),
  );
  const history = { failed: z.boolean().optional(), since: z.string().optional(), limit: count.optional() };
  tool('history', 'reads', history, (place, { limit = DEFAULT_LIMIT, ...filter }) =>
    readLog(place, filter).slice(-limit),
  );
  tool('prompt', 'reads', { number: count, review: z.boolean().optional() }, (place, { number, review }) =>
    savedPrompt(place, String(number), review ? 'review' : 'work'),
  );

  await server.connect(new StdioServerTransport());
}
