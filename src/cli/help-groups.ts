import type { Command, Option } from 'commander';

/** `--help` lists these by job. What is in no group comes last. */
const COMMANDS = {
  'Set up:': 'install doctor uninstall init trust',
  'Give it work:': 'start run plan story',
  'Watch it:': 'status list log diff report',
  'Step in:': 'steer cancel resume undo',
  'Learn, and connect:': 'retro survey mcp',
};
const RUN_OPTIONS = {
  'What to work on:': 'task-file source backlog jira github resume',
  'What counts as done:':
    'verify no-verify accept protect review no-review allow-old-failures no-baseline check-timeout completion-promise',
  'Limits:':
    'max-iterations max-time max-tokens max-cost max-stagnant-iterations progress-scope max-attempts',
  'Backlogs and tickets:': 'once stop-on-failure parallel worktree no-worktree pr no-pr no-commit',
  'The agent:':
    'agent agent-command acp model fallback-model max-wait review-agent review-model review-agent-command review-acp idle-timeout hard-timeout',
  'How to run:': 'sandbox no-sandbox dry-run detach json',
};

export function groupHelp(program: Command): void {
  group(program.commands, COMMANDS);
  const run = program.commands.find((command) => command.name() === 'run');
  group(run?.options ?? [], RUN_OPTIONS);
}

/** Commander shows groups in the order of their first members, so the members are sorted too. */
function group<T extends Command | Option>(members: readonly T[], groups: Record<string, string>): void {
  const order = Object.entries(groups).flatMap(([heading, names]) =>
    names.split(' ').map((name) => ({ heading, name })),
  );
  const rank = (member: T) => {
    const index = order.findIndex(({ name }) => name === member.name());
    return index === -1 ? order.length : index;
  };
  for (const member of (members as T[]).sort((a, b) => rank(a) - rank(b))) {
    const heading = order[rank(member)]?.heading;
    if (heading) member.helpGroup(heading);
  }
}
