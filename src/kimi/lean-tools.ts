import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { attempt, removeTree } from '../system/files.ts';
import { userHome } from '../system/folders.ts';
import { walk } from '../system/project-files.ts';
import { kimiCodeHome } from './session-files.ts';

// Tool definitions are most of what Kimi sends with each call. An agent file in the project chooses them.
// Kimi reads that when a session opens, so ours is there only for that moment.

const UNATTENDED = [
  ...['CronCreate', 'CronList', 'CronDelete', 'CreateGoal', 'GetGoal', 'SetGoalBudget', 'UpdateGoal'],
  ...['EnterPlanMode', 'ExitPlanMode', 'AskUserQuestion', 'NotifyUser'],
];
const REVIEWING = [...UNATTENDED, 'Agent', 'AgentSwarm', 'Edit', 'TodoList', 'Skill', 'TaskList'];

/** What each does without. So the user's MCP tools stay, and those that a later Kimi adds. */
const LEFT_OUT = {
  worker: UNATTENDED,
  reviewer: REVIEWING,
  reader: [...REVIEWING, 'Bash', 'TaskOutput', 'TaskStop', 'WaitFor', 'FetchURL', 'WebSearch', 'mcp__*'],
};

/** `root` is the top of a copy. */
export async function withLeanTools<T>(root: string, toolset: keyof typeof LEFT_OUT, open: () => Promise<T>) {
  const folder = join(root, '.kimi-code', 'agents', 'omk-ralph');
  attempt(() => removeTree(folder));
  const made = hasOwnMainAgent(root) ? undefined : attempt(() => mkdirSync(folder, { recursive: true }));
  if (!made) return open();
  try {
    // A run that is killed now leaves nothing that a commit would take.
    writeFileSync(join(folder, '.gitignore'), '*\n');
    const fields = `name: agent\ndescription: Unattended\noverride: true\ndisallowedTools: ${JSON.stringify(LEFT_OUT[toolset])}`;
    writeFileSync(join(folder, 'agent.md'), `---\n${fields}\n---\n\${base_prompt}\n`);
    return await open();
  } finally {
    removeTree(made);
  }
}

/** Whether the user has replaced Kimi's main agent themselves, which ours would undo. */
function hasOwnMainAgent(root: string): boolean {
  const config = attempt(() => readFileSync(join(kimiCodeHome(), 'config.toml'), 'utf8')) ?? '';
  const listed = /^\s*extra_agent_dirs\s*=\s*\[([^\]]*)/m
    .exec(config)?.[1]
    ?.match(/(?<=["'])[^"',\n]+(?=["'])/g);
  const folders = ['.kimi-code/agents', '.agents/agents', '~/.agents/agents', join(kimiCodeHome(), 'agents')];
  return [...folders, ...(listed ?? [])].some((name) => {
    const folder = resolve(root, name.replace(/^~/, userHome));
    return (walk(folder, ['.']) ?? []).some((file) => {
      const text = (file.endsWith('.md') && attempt(() => readFileSync(join(folder, file), 'utf8'))) || '';
      return (/^name:\s*["']?([\w-]+)/m.exec(text)?.[1] ?? basename(file, '.md')) === 'agent';
    });
  });
}
