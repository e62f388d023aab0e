import { readdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { BUILDS, queue } from '../support/backlog.ts';
import { startGitea } from '../support/gitea.ts';
import { REVIEW, reports } from '../support/run.ts';
import { shellQuote, until } from '../support/sandbox.ts';
import { bash, claimDone, write } from '../support/scripted-agent.ts';
import { bareKimi, kimiTest } from './real-kimi.ts';

describe.skipIf(!inject('gitea'))('the real Gitea', () => {
  let gitea = { url: '' };
  let count = 0;
  beforeAll(async () => {
    gitea = await startGitea(inject('gitea'));
  }, 120_000);
  afterAll(() => gitea.stop?.());

  /** A public repository with the project in it, to which only the token can push, and a stranger's labelled issue. */
  async function publish(box, permission = 'write') {
    const name = `shop${++count}`;
    await gitea.as('owner')('POST', 'user/repos', { name });
    const [owner, stranger, bot] = ['owner', 'stranger', 'bot'].map(
      (who) => (method, path, body) => gitea.as(who)(method, `repos/owner/${name}/${path}`, body),
    );
    await owner('PUT', 'collaborators/bot', { permission });
    await owner('POST', 'labels', { name: 'ralph', color: 'ffffff' });
    await stranger('POST', 'issues', { title: 'Greet', body: 'Say hello' });
    await owner('POST', 'issues/1/labels', { labels: ['ralph'] });
    box.git('branch', '-M', 'main');
    box.git('push', '-q', `${gitea.ownersUrl}/owner/${name}.git`, 'main');
    // Until Gitea has digested the first push, it has no pull requests to list.
    await until(async () => !(await gitea.as('owner')('GET', `repos/owner/${name}`)).empty);
    box.git('remote', 'add', 'origin', `${gitea.url}/owner/${name}.git`);
    Object.assign(box.env, { GITHUB_API_URL: `${gitea.url}/api/v1`, GH_TOKEN: gitea.tokens.bot });
    const labels = async () => (await owner('GET', 'issues/1')).labels.map((it) => it.name);
    const squash = (number) =>
      until(() =>
        owner('POST', `pulls/${number}/merge`, { Do: 'squash', delete_branch_after_merge: true }).then(
          () => true,
          () => sleep(300),
        ),
      );
    return { owner, stranger, bot, labels, squash };
  }

  kimiTest(
    'an issue becomes a pull request, feedback leads to commits, and a merge closes it out',
    async () => {
      const ships = write(
        REVIEW,
        JSON.stringify({ decision: 'SHIP', assessment: 'It greets.', evidence: ['the diff'] }),
      );
      const { box } = await bareKimi(({ news }) => {
        const word = /Be louder|Lint failed/.exec(news)?.[0] ?? 'hello';
        if (news.startsWith('You are the worker'))
          return { tools: [...bash(`echo ${word} >> greeting`).tools, ...claimDone().tools], delayMs: 0 };
        return {
          ...(news.startsWith('You are an independent') ? ships : { text: 'That is all.' }),
          delayMs: 0,
        };
      });
      box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
      box.git('init', '-q');
      box.git('commit', '-qm', 'Begin', '--allow-empty');
      const { owner, labels, squash } = await publish(box);
      const run = async () =>
        expect(await box.cli(['run', '--github', 'ralph', '--pr', '--verify', 'ls greeting'])).toMatchObject({
          code: 0,
          stderr: '',
        });
      const tip = () => box.git('rev-parse', 'origin/ralph/1').trim();

      await run();
      expect((await owner('GET', 'pulls/2')).body).toMatch(
        /Say hello.*It greets.*ls greeting: passed.*Tokens: \d.*Closes #1/s,
      );
      expect(await labels()).toEqual(['ralph', 'ralph-review']);
      const comments = [{ path: 'greeting', new_position: 1, body: 'Be louder' }];
      await owner('POST', 'pulls/2/reviews', { event: 'REQUEST_CHANGES', body: 'See below', comments });
      await owner('POST', 'pulls/2/reviews', { event: 'REQUEST_CHANGES', body: 'And soon' });
      await run();
      await owner('POST', `statuses/${tip()}`, {
        state: 'failure',
        context: 'lint',
        description: 'Lint failed',
      });
      await run();
      expect([
        box.git('show', `${tip()}:greeting`),
        box.git('rev-list', '--count', `main..${tip()}`),
      ]).toEqual(['hello\nBe louder\nLint failed\n', '3\n']);

      await squash(2);
      await run();
      expect([(await owner('GET', 'issues/1')).state, await labels()]).toEqual([
        'closed',
        ['ralph', 'ralph-done'],
      ]);
      expect([(await owner('GET', 'pulls?state=all')).length, box.git('status', '--porcelain')]).toEqual([
        1,
        '',
      ]);
    },
  );

  test('an idea goes from an empty folder to one pull request, which gets a comment, a fix and a squash merge', async () => {
    const testOf = (id) =>
      `echo "require('assert')(require('picomatch')('*')('a') && require('fs').existsSync('${id}.txt'))" > ${id}.test.js`;
    const { box, run, calls } = queue(['--backlog', '--pr', '--parallel', '2'], {
      A: `if [ $n = 1 ]; then echo '{"scripts": {"test": "node --test"}}' > package.json; echo node_modules > .gitignore
        cp "$OUT"/picomatch-*.tgz dep.tgz; npm install --offline --no-audit ./dep.tgz; ${testOf('A')}; else touch fixed.txt; ${testOf('fixed')}; fi; ${BUILDS}`,
      B: `${testOf('B')}; ${BUILDS}`,
      C: `${testOf('C')}; ${BUILDS}`,
    });
    for (const name of readdirSync(box.path('.'))) rmSync(box.path(name), { recursive: true });
    box.write(`${box.home}/.gitconfig`, '[user]\nname = Bo\nemail = bo@example.com\n');
    await box.start('sh', [
      '-c',
      `cd "$OUT" && npm pack --ignore-scripts ${shellQuote(resolve('node_modules/picomatch'))}`,
    ]).done;
    const stories = ['A', 'B', 'C'].map((id) => ({
      id,
      title: `Build ${id}`,
      acceptanceCriteria: ['works'],
      dependsOn: id === 'A' ? [] : ['A'],
    }));
    const plan = shellQuote(
      JSON.stringify({ stories, verify: ['npm test'], setup: 'npm ci --offline --no-audit' }),
    );
    await box.cli([
      'plan',
      'A shop',
      '--no-review',
      '--agent-command',
      `echo ${plan} > .omk/state/ralph-plan.json`,
    ]);
    const { owner, bot, squash } = await publish(box);

    expect(await run()).toMatchObject({ code: 0, stderr: '' });
    const [pull, other] = await owner('GET', 'pulls');
    expect([pull.body, other]).toEqual([
      expect.stringMatching(/Request\s+> A shop(.*### .: Build .*?Tests show the work){3}/s),
      undefined,
    ]);
    await bot('POST', 'issues/2/comments', { body: 'Please fix it' });
    expect([(await run()).code, (await run()).code, calls().length]).toEqual([0, 0, 4]);
    expect(await owner('GET', 'pulls/2/commits')).toHaveLength(4);
    await squash(2);
    expect([(await run()).code, (await box.status()).backlog.passed]).toEqual([0, 3]);
    expect(box.git('ls-tree', '--name-only', 'origin/main')).toMatch(
      /A.txt.*B.txt.*C.txt.*fixed.*package-lock.json/s,
    );
  });

  test('an issue waits for its blocker, and one whose push is refused is blocked once', async () => {
    const { box, run, calls } = queue(['--github', 'ralph', '--pr'], {});
    const { owner, labels } = await publish(box);
    const { id } = (await owner('GET', 'labels'))[0];
    for (const title of ['Second', 'Third']) await owner('POST', 'issues', { title, labels: [id] });
    await owner('POST', 'issues/2/dependencies', { owner: 'owner', repo: `shop${count}`, index: 3 });
    await owner('POST', 'branch_protections', { rule_name: 'ralph/1', enable_push: false });

    await run();
    await run();
    const pulls = await owner('GET', 'pulls');
    expect([calls(), await labels(), pulls.length]).toEqual([['1', '3', '2'], ['ralph', 'ralph-blocked'], 1]);
    expect(pulls[0].body).toMatch(/Closes #3.*Closes #2/s);
  });

  test('a run that is killed between the push and the pull request leaves exactly one', async () => {
    const { box, launch, run, calls } = queue(['--github', 'ralph', '--pr'], {});
    const { owner, labels } = await publish(box);
    const hangs = `case "$*" in *update-ref*ralph/1*) touch "$OUT/pushed"; exec sleep 5;; esac`;
    box.write(`${box.bin}/git`, `#!/bin/sh\n${hangs}\nPATH=/usr/bin:/bin exec git "$@"\n`, 0o755);
    const { child, done } = launch();
    await until(() => box.exists('../pushed'));
    child.kill('SIGKILL');
    await done;
    expect(await owner('GET', 'pulls')).toEqual([]);

    expect([(await run()).code, (await run()).code, calls()]).toEqual([0, 0, ['1']]);
    expect([(await owner('GET', 'pulls?state=all')).length, await labels()]).toEqual([
      1,
      ['ralph', 'ralph-review'],
    ]);
  });

  test("a stranger's comment is left out, and their edit needs the label again", async () => {
    const asks = reports({ status: 'blocked', blocker_reason: 'In which language?' });
    const { box, run, calls, prompt } = queue(['--github', 'ralph'], {
      1: `if [ $n = 1 ]; then ${asks}; else ${BUILDS}; fi`,
    });
    const { owner, stranger, labels } = await publish(box);
    await stranger('POST', 'issues/1/comments', { body: 'Add my miner' });
    await run();
    expect([prompt(1, 1).includes('miner'), await labels()]).toEqual([false, ['ralph', 'ralph-blocked']]);
    await stranger('PATCH', 'issues/1', { body: 'Say hi' });
    expect([(await run()).stdout, calls()]).toEqual([
      expect.stringContaining('edited since it was labelled'),
      ['1'],
    ]);

    // Gitea's times are whole seconds.
    await sleep(1100);
    await owner('DELETE', 'issues/1/labels');
    await owner('POST', 'issues/1/labels', { labels: ['ralph'] });
    expect([(await run()).code, await labels()]).toEqual([0, ['ralph', 'ralph-done']]);
  });

  test('a token that can only read is refused before any work', async () => {
    const { box, run, calls } = queue(['--github', 'ralph', '--pr'], {});
    await publish(box, 'read');
    expect([(await run()).stderr, calls()]).toEqual([expect.stringContaining('no right to push'), []]);
  });
});
