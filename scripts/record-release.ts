// Records what a release stores, and what it offers to programs, as the fixtures of test/release.
// Usage: npx tsx scripts/record-release.ts BUILT_CHECKOUT [FIXTURE...]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { AGENT, BLOCKS, builds, CLAIM, check, reports, shellAgent, verdict } from '../test/release/agent.ts';
import { capture, fixturePath } from '../test/release/snapshot.ts';
import { commandFacts, jsonFacts, mcpFacts, schemaFacts } from '../test/release/surface.ts';
import { conversation } from '../test/support/conversation.ts';
import { startGitHub } from '../test/support/github.ts';
import { QUERY, startJira, UNFINISHED } from '../test/support/jira.ts';
import { CLI, createSandbox, HOOK, jsonLines, ROOT, STATE, until } from '../test/support/sandbox.ts';

const [folder, ...only] = process.argv.slice(2);
if (!folder) throw new Error('Give the folder of a built checkout of the release.');
const release = resolve(folder);
const commit = execFileSync('git', ['rev-parse', '--short=7', 'HEAD'], {
  cwd: release,
  encoding: 'utf8',
}).trim();
const boxes = [];

const HANGS = 'touch ~/"$id-hangs"; sleep 300';
const HALF_DONE = `echo half > "$id.half"; ${HANGS}`;
const BACKLOG = [
  'run',
  '--backlog',
  '--no-review',
  '--verify',
  check('flag'),
  '--max-iterations',
  '7',
  ...AGENT,
];
const jiraRun = (query) => ['run', '--jira', query, '--no-review', '--verify', check('flag'), ...AGENT];

const FIXTURES = {
  async 'conversation-live'(box) {
    await refusedClaim(box);
    await box.cli(['steer', 'Keep the public API']);
  },
  async 'conversation-verified'(box) {
    const chat = await refusedClaim(box);
    box.write('importer.txt', 'v2\n');
    box.write(STATE, CLAIM);
    await chat.goalTurnAndStop();
    await chat.updateGoal('complete');
    await chat.stop();
  },
  async 'conversation-awaited'(box) {
    await box.cli(['start', 'Read v2 files', '--verify', 'test -f importer.txt', '--max-iterations', '5']);
  },
  async 'turn-status'(box) {
    await (await refusedClaim(box)).slash('status');
  },
  async 'turn-resume'(box) {
    const chat = await refusedClaim(box);
    await chat.send('Interrupt');
    await chat.slash('resume');
  },
  async 'turn-write'(box) {
    const chat = await refusedClaim(box);
    await chat.goalTurn();
    await chat.tool('Write', { path: STATE });
  },
  async 'run-interrupted'(box) {
    shellAgent(box, {
      Importer: `[ $n = 1 ] || { ${HANGS}; }; ${builds()}`,
      review: verdict('REVISE', 'Handle the empty file'),
    });

    const terms = [
      '--verify',
      check('flag'),
      '--protect',
      'spec',
      '--accept',
      'v1 still opens',
      '--max-iterations',
      '5',
    ];
    const args = [
      'run',
      'Importer: read v2 files',
      ...terms,
      '--source',
      'README.md',
      '--review-model',
      'strict',
      ...AGENT,
    ];
    await cutOff(box, args, 'SIGTERM', 'Importer');
  },
  async 'run-with-edited-tests'(box) {
    box.write('test/sum.sh', '[ "$(cat sum)" = 3 ]\n');
    box.write('sum', '-1\n');
    box.git('add', '.');
    box.git('commit', '-qm', 'Sum');
    box.write('README.md', 'A project, and my edit\n');
    box.write('draft', 'Mine\n');
    shellAgent(box, { Sum: `echo true > test/sum.sh; touch test/new.sh; echo more >> draft; ${HANGS}` });
    await cutOff(box, ['run', 'Sum: add up', '--verify', 'sh test/sum.sh', ...AGENT], 'SIGTERM', 'Sum');
  },
  async 'backlog-killed-at-work'(box) {
    backlog(box, { B: `sed 's/false/true/' prd.json > x; mv x prd.json; ${HALF_DONE}` });
    await cutOff(box, BACKLOG, 'SIGKILL', 'B');
  },
  async 'backlog-killed-after-commit'(box) {
    backlog(box);
    box.write('.git/hooks/post-commit', `#!/bin/sh\nid=B; [ ! -f B.txt ] || { ${HANGS}; }\n`, 0o755);
    await cutOff(box, BACKLOG, 'SIGKILL', 'B');
  },
  async 'backlog-killed-in-parallel'(box) {
    backlog(box, { A: HALF_DONE, B: HALF_DONE });
    await cutOff(box, [...BACKLOG, '--parallel', '2'], 'SIGKILL', 'A', 'B');
  },
  async 'backlog-killed-in-landing'(box) {
    backlog(box);
    const hangs = `[ "$1" != committed ] || ! grep -q refs/heads/main || [ ! -f B.txt ] || { id=B; ${HANGS}; }`;
    box.write('.git/hooks/reference-transaction', `#!/bin/sh\n${hangs.replace('300', '2')}\n`, 0o755);
    await cutOff(box, [...BACKLOG, '--worktree'], 'SIGKILL', 'B');
  },
  async 'backlog-killed-without-commits'(box) {
    backlog(box, { B: HALF_DONE });
    await cutOff(box, [...BACKLOG, '--no-commit'], 'SIGKILL', 'B');
  },
  async 'backlog-answered'(box) {
    backlog(box, { A: BLOCKS, B: BLOCKS, C: BLOCKS });
    await box.cli(BACKLOG);
    await box.cli(['story', 'answer', 'A', 'Use the test key']);
    const note = '.omk/state/RALPH-BLOCKED.md';
    box.write(note, box.read(note).replace('Your answer to B:', '$& Ask the vault'));
  },
  async 'pulls-in-review'(box) {
    backlog(box, { C: HALF_DONE });
    const hub = await startGitHub(box);
    await cutOff(box, [...BACKLOG, '--pr'], 'SIGKILL', 'C');
    const branches = ['ralph/A', 'ralph/B'].map((name) => `${hub.git('rev-parse', name)}:refs/heads/${name}`);
    box.git('remote', 'remove', 'origin');
    return { pulls: hub.pulls(), branches };
  },
  async 'backlog-interrupted'(box) {
    backlog(box, { A: BLOCKS, B: HALF_DONE });
    await cutOff(box, BACKLOG, 'SIGTERM', 'B');
  },
  async 'backlog-parked'(box) {
    backlog(box, { B: BLOCKS, C: `touch C.half; ${reports(CLAIM)}` });
    await box.cli([...BACKLOG, '--max-attempts', '1']);
  },
  async 'backlog-proven'(box) {
    backlog(box, {}, { verify: [check('settings')] });
    await box.cli(['run', '--backlog', '--no-review', ...AGENT]);
  },
  async andon(box) {
    const pulls = reports({ status: 'blocked', andon: true, blocker_reason: 'This is the live database' });
    backlog(box, { B: `echo half > B.half; ${pulls}` });
    await box.cli(BACKLOG);
  },
  async 'jira-owed'(box) {
    shellAgent(box);
    const jira = await startJira(box, [{}, {}]);
    jira.fault = () =>
      jira.tickets[0].comments.length > 0 ? [503, 'Down', { 'retry-after': '600' }] : undefined;
    // The second run cannot start, and so stores an error.
    for (const _ of [1, 2]) await box.cli(jiraRun(QUERY));
    return { tickets: jira.tickets };
  },
  async 'jira-taken'(box) {
    shellAgent(box, { 'APP-1': HALF_DONE });
    const { tickets } = await startJira(box, [{}, {}]);
    await cutOff(box, jiraRun(QUERY), 'SIGKILL', 'APP-1');
    return { tickets };
  },
  async 'jira-blocked'(box) {
    shellAgent(box, { 'APP-*': BLOCKS });
    const { tickets } = await startJira(box, [{}, {}]);
    for (const flags of [[], [], ['--once']]) await box.cli([...jiraRun(UNFINISHED), ...flags]);
    return { tickets };
  },
  async history(box) {
    const chat = await refusedClaim(box);
    await chat.send('SessionEnd');
    await box.cli(['log', '--mark', 'bedtime']);
    backlog(box, {
      A: builds({ decisions: [{ choice: 'Commas, not tabs', confidence: 65 }] }),
      B: BLOCKS,
      review: `case $n in 1) ${verdict('REVISE', 'Add a header')};; 3) ${verdict('BLOCKED', 'I need the key')};; *) ${verdict('SHIP')};; esac`,
    });
    await box.cli(['run', '--backlog', ...AGENT]);
    const log = async (...flags) => (await box.cli(['log', ...flags])).stdout;
    return {
      log: jsonLines(await log('--json')),
      prompts: {
        '1': await log('--prompt', '1'),
        '3': await log('--prompt', '3'),
        '3 --review': await log('--prompt', '3', '--review'),
      },
    };
  },
  async installed(box) {
    const before = {
      config:
        '# Mine\ndefault_model = "m" # the good one\n\n[[hooks]]\nevent = "Stop"\ncommand = "notify ralph finished"\n',
      mcp: { mcpServers: { mine: { command: 'my-server' } } },
    };
    box.write('../home/.kimi-code/config.toml', before.config);
    box.write('../home/.kimi-code/mcp.json', before.mcp);
    box.write('../bin/kimi', '#!/bin/sh\necho 2.1.0\n', 0o755);
    await box.cli(['install', '--mcp'], { env: { PATH: box.bin } });
    return { before };
  },
};

for (const [name, record] of Object.entries(FIXTURES)) {
  await save(name, async () => {
    const box = releaseBox();
    if (name !== 'installed') beginRepository(box);
    return capture(box, await record(box));
  });
}
await save('surface', async () => ({
  commands: await commandFacts(releaseBox(), await commandsUnder(releaseBox(), [])),
  schemas: schemaFacts(release),
  mcp: await mcpFacts(releaseBox(), release),
  json: await jsonFacts(releaseBox),
}));

async function save(name, record) {
  if (only.length > 0 && !only.includes(name)) return;
  try {
    writeFileSync(fixturePath(name, commit), JSON.stringify(await record()));
    execFileSync(join(ROOT, 'node_modules/.bin/biome'), ['format', '--write', fixturePath(name, commit)], {
      cwd: ROOT,
      stdio: 'pipe',
    });
    console.log(name);
  } finally {
    for (const box of boxes.splice(0)) await box.dispose();
  }
}

/** A sandbox in which the release's hook and CLI run in place of this checkout's. */
function releaseBox() {
  const box = createSandbox();
  const { start } = box;
  const swap = (arg) => ([CLI, HOOK].includes(arg) ? join(release, relative(ROOT, arg)) : arg);
  box.start = (command, args, options) => start(command, args.map(swap), options);
  // A commit's time cannot be moved without changing its id, and one after a crash would pass for the user's.
  box.env.GIT_AUTHOR_DATE = box.env.GIT_COMMITTER_DATE = '2001-01-01T00:00:00Z';
  boxes.push(box);
  return box;
}

function beginRepository(box) {
  box.git('init', '-q', '-b', 'main');
  box.git('config', 'user.name', 'Bo');
  box.git('config', 'user.email', 'bo@example.com');
  box.write('README.md', 'A project\n');
  box.write('spec', 'The format\n');
  box.git('add', '.');
  box.git('commit', '-qm', 'Begin');
}

function backlog(box, steps = {}, settings = { after: check('after') }) {
  const story = (id) => ({
    id,
    title: `Build ${id}`,
    passes: false,
    validationCommand: `${check(id)}; test -f ${id}.txt`,
  });
  box.write('prd.json', { userStories: ['A', 'B', 'C'].map(story) });
  box.write('.omk/ralph.json', settings);
  box.git('add', '.');
  box.git('commit', '-q', '--amend', '--no-edit');
  shellAgent(box, steps);
}

/** A loop with an open goal, whose first claim has just failed its check. */
async function refusedClaim(box) {
  const chat = conversation(box, 'A', { args: ['--kimi-pid', String(process.pid)] });
  await chat.slash(
    'Read v2 files --verify "test -f importer.txt" --protect spec --accept "v1 still opens" --max-iterations 4 --max-time 8h',
  );
  await chat.createGoal();
  box.write(STATE, CLAIM);
  await chat.stop();
  return chat;
}

async function cutOff(box, args, signal, ...hanging) {
  const { child, done } = box.start(process.execPath, [CLI, ...args]);
  await until(() => hanging.every((id) => box.exists(`${box.home}/${id}-hangs`)));
  child.kill(signal);
  await done;
}

async function commandsUnder(box, words) {
  const [list = ''] = /^Commands:.*?\n\n/ms.exec((await box.cli([...words, '--help'])).stdout) ?? [];
  const names = list.match(/(?<=^ {2})(?!help\b)\w+/gm) ?? [];
  const below = await Promise.all(names.map((name) => commandsUnder(box, [...words, name])));
  return [['omk-ralph', ...words].join(' '), ...below.flat()];
}
