import { expect, test } from 'vitest';
import { BUILDS, backlog, commitAll, filesOf, queue, story } from '../support/backlog.ts';
import { startGitHub } from '../support/github.ts';
import { claims, reports } from '../support/run.ts';
import { startService } from '../support/service.ts';
import { startWebhooks } from '../support/webhooks.ts';

const TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
const ENV = 'DEBUG=true\nHOST=localhost\nMAIL_PASSWORD=swordfish-77\n';
const SECRETS = new RegExp(`${TOKEN}|swordfish|jiras-own|:pw@`);
const TELLS = `With ${TOKEN}, swordfish-77 and jiras-own-token, it is true on localhost`;

function withSecrets(steps) {
  const setup = backlog([story('A')], steps);
  commitAll(setup.box, 'Plan', { '.gitignore': '.env\n', '.env': ENV });
  setup.box.env.JIRA_API_TOKEN = 'jiras-own-token';
  return setup;
}

test('no secret reaches progress.txt, a commit message, a webhook or the report', async () => {
  const { box, run } = withSecrets({
    A: `echo x > x; ${claims({ reason: `${TELLS}. OMK_RALPH_DONE`, evidence: [TELLS], learnings: [TELLS], no_test_justification: TELLS })}`,
  });
  const hooks = await startWebhooks(box);

  expect((await run('--verify', 'DATABASE_URL=postgres://app:pw@db/shop true')).code).toBe(0);
  await box.cli(['report'], {});

  const published = [
    box.git('show', 'HEAD:progress.txt'),
    box.git('log', '-1'),
    JSON.stringify(hooks.plain),
    box.read('.omk/state/report.html'),
  ];
  for (const text of published) {
    expect(text).toContain(
      'With [GITHUB_TOKEN], [MAIL_PASSWORD] and [JIRA_API_TOKEN], it is true on localhost',
    );
    expect(text).not.toMatch(SECRETS);
  }
});

test("no secret reaches a pull request, from the agent's words or a check's command", async () => {
  const { box, run } = withSecrets({ A: `echo x > x; ${claims({ gaps: [TELLS] })}` });
  const hub = await startGitHub(box);

  await run('--pr', '--verify', 'DATABASE_URL=postgres://app:pw@db/shop true');

  expect(hub.pulls()[0].body).toMatch(/true on localhost.*postgres:\/\/app:.*PASSWORD/s);
  expect(hub.pulls()[0].body).not.toMatch(SECRETS);
});

test('a copy of the ignored .env goes back to the agent, and its ordinary values may be committed', async () => {
  const { box, run, prompt } = withSecrets({ A: `head -$((4 - n)) .env > settings; ${claims()}` });
  expect((await run()).code).toBe(0);
  expect(prompt('A', 2)).toContain('settings, line 3 (MAIL_PASSWORD)');
  expect(box.git('show', 'HEAD:settings')).toBe('DEBUG=true\nHOST=localhost\n');
});

test('a value that the repository holds already refuses no commit', async () => {
  const { box, run, calls } = withSecrets({ A: `cp .env .env.test; ${claims()}` });
  commitAll(box, 'For development', { '.env.example': ENV });
  expect([(await run()).code, calls(), filesOf(box)]).toEqual([
    0,
    ['A'],
    expect.arrayContaining(['.env.test']),
  ]);
});

test("a secret in the user's own edit of the backlog stops the run, and the work lands once that is out", async () => {
  const { box, run, calls, commits } = withSecrets({ A: BUILDS });
  box.write('prd.json', { token: TOKEN, userStories: [story('A')] });
  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('prd.json, line 2 (GITHUB_TOKEN)'),
  });
  expect(commits()).toEqual(['Plan']);

  box.write('prd.json', { userStories: [story('A')] });
  expect([(await run('--resume')).code, calls(), commits()]).toEqual([0, ['A'], ['Plan', 'A: Build A']]);
});

test("an escape code in a blocker reaches neither the note, progress.txt nor the parked work's commit", async () => {
  const red = 'It needs the \x1b[31mred\x1b[0m key, which nobody has given to this project so far';
  const { box, run } = withSecrets({
    A: `echo x > x; ${reports({ status: 'blocked', blocker_reason: red, learnings: [red] })}`,
  });
  await run();
  for (const text of [
    box.read('.omk/state/RALPH-BLOCKED.md'),
    box.read('progress.txt'),
    box.git('log', '-1', 'ralph-parked/A'),
  ])
    expect(text).toContain('It needs the red key');
});

test.for([
  'https://github.corp.example/acme/app.git',
  'git@github.corp.example:acme/app.git',
  'https://git.corp.example/github.com/app.git',
  'https://github.com.corp.example/acme/app.git',
])('an origin of %s is not taken for github.com', async (origin) => {
  const { box, run } = queue(['--github', 'ralph'], {});
  box.git('remote', 'add', 'origin', origin);
  // With no token, nothing could be sent even if it were.
  box.env.GITHUB_REPOSITORY = 'acme/app';
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('is not on github.com') });
});

test('a UTF-16 .env in an ignored folder counts too, but not a word of it that the repository holds', async () => {
  const { box, run, prompt, commits } = backlog([story('A', { title: 'Open the bookshop' })], {
    A: `if [ $n = 1 ]; then cp secrets/prod.env copy; else echo bookshop > copy; fi; ${claims()}`,
  });
  const env = Buffer.from('\ufeffDB_PASSWORD=bookshop\nAPI_SECRET=staple-gun-99\n', 'utf16le');
  commitAll(box, 'Plan', { '.gitignore': 'secrets/\n', 'secrets/prod.env': env });
  await run();
  expect([prompt('A', 2), commits()]).toEqual([
    expect.stringContaining('secrets: copy, line 2 (API_SECRET).'),
    ['Plan', 'A: Open the bookshop'],
  ]);
});

test("the token goes neither to an origin on another port, nor in place of the one beside the API's address", async () => {
  const { box } = withSecrets({});
  const hub = await startGitHub(box);
  const sent = [];
  const elsewhere = await startService(box, ({ headers }) => [sent.push(headers.authorization) && 401]);
  box.git('remote', 'set-url', 'origin', `${elsewhere}/acme/shop.git`);
  box.write(
    `${box.ralphHome}/secrets.env`,
    `GITHUB_API_URL=${box.env.GITHUB_API_URL}\nGITHUB_TOKEN=${box.env.GH_TOKEN}\n`,
  );
  Object.assign(box.env, { GITHUB_API_URL: '', GH_TOKEN: 'for-another-host' });
  const bearers = new Set();
  hub.fault = ({ headers }) => void bearers.add(headers.authorization);

  const { stderr } = await box.cli(['run', '--backlog', '--pr', '--agent-command', 'true'], {});

  expect(stderr).toContain('Nothing can be pushed');
  expect([[...bearers], [...new Set(sent)]]).toEqual([['Bearer hush-hush-token'], [undefined]]);
});
