import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { commandRunner } from '../../../src/proof/run-command.ts';
import { placeOf } from '../../../src/store/place.ts';
import { hostExecutor, withEnv } from '../../../src/system/executor/executor.ts';
import { allowance, project, results } from '../../support/proof.ts';

/** The failure of a command that prints `output`. */
async function failureOf(output, box = project()) {
  box.write('output', output);
  return (await commandRunner(box.place, allowance())('cat output; exit 1')).failure;
}

test('a command that exits 0 has no failure, whatever it reports', async () => {
  const run = await commandRunner(project().place, allowance())('echo not ok 1 - a');
  expect(run).toEqual({
    command: 'echo not ok 1 - a',
    outputTail: 'not ok 1 - a',
    tests: results({ failing: ['a'] }),
  });
});

test('a failure has its ending, its tests, the end of its output, and a numbered log', async () => {
  const box = project();
  const run = commandRunner(box.place, allowance());
  const command = 'echo not ok 1 - a >&2; exit 3';
  await run('true');
  const { failure } = await run(command);
  expect(failure).toEqual({
    kind: 'command_failed',
    command,
    ending: 'exit code 3',
    failureClass: 'test_failure',
    outputTail: 'not ok 1 - a',
    tests: ['a'],
    logPath: expect.stringMatching(/^\.omk\/state\/logs\/.*Z-check-2\.log$/),
  });
  expect(box.read(failure.logPath)).toBe(`$ ${command}\nnot ok 1 - a\n\n[exit code 3]\n`);
});

test('output is classified and shown without colour or secrets', async () => {
  vi.stubEnv('JIRA_PAT', 'hunter22');
  expect(await failureOf('\x1b[31merror\x1b[0m TS1: hunter22')).toMatchObject({
    failureClass: 'type_error',
    outputTail: 'error TS1: [JIRA_PAT]',
  });
});

test('a failure names the first 50 tests', async () => {
  const { tests } = await failureOf(Array.from({ length: 60 }, (_, n) => `not ok 1 - t${n}\n`).join(''));
  expect([tests.length, tests.at(-1)]).toEqual([50, 't49']);
});

test('running out of time is a failure of its own class', async () => {
  const { failure } = await commandRunner(project().place, allowance(1))('sleep 5');
  expect(failure).toMatchObject({ ending: 'timed out after 0 s', failureClass: 'timeout' });
});

test('a cancel ends the command, and is no timeout', async () => {
  const { failure } = await commandRunner(project().place, allowance(60_000, AbortSignal.abort()))('sleep 5');
  expect(failure).toMatchObject({ ending: 'killed by SIGKILL', failureClass: 'unknown' });
});

test('at another site, a command gets that folder, is redirected, and has its variables and its label', async () => {
  const box = project({ '../copy/name': 'copy\n', name: 'project\n' });
  const redirect = (command) => command.replace(box.project, box.path('../copy'));
  const site = { folder: box.path('../copy'), executor: withEnv(hostExecutor, { WORD: 'set' }), redirect };
  const { failure } = await commandRunner(
    box.place,
    allowance(),
    'old-tests',
    site,
  )(`cat name ${box.project}/name; echo $WORD; false`);
  expect(failure).toMatchObject({
    outputTail: 'copy\ncopy\nset',
    logPath: expect.stringMatching(/old-tests-1\.log$/),
  });
});

test("the log of a workspace's failure is there and in the project, under one path", async () => {
  const box = project({ '../workspace/a': '' });
  const place = { ...placeOf(box.path('../workspace'), box.ralphHome), main: box.place };
  const { failure } = await commandRunner(place, allowance())('false');
  expect(
    [box.project, place.project].map((folder) => readFileSync(`${folder}/${failure.logPath}`, 'utf8')),
  ).toEqual(Array(2).fill('$ false\n\n[exit code 1]\n'));
});

test.for([
  ['/bin/sh: 12: jest: not found', 'jest'],
  ['sh: jest: command not found', 'jest'],
  ['/bin/bash: g++: command not found', 'g++'],
  ['bash: jest: command not found', 'jest'],
  ['./check.sh: line 12: exec: /opt/jest: not found', '/opt/jest'],
  ['check.sh: 12: jest: not found', 'jest'],
  ['zsh:12: command not found: jest', 'jest'],
  ['zsh: command not found: jest', 'jest'],
  ['make[12]: cargo: No such file or directory', 'cargo'],
  ['make: cargo: No such file or directory', 'cargo'],
  ['/usr/bin/env: ‘node’: No such file or directory', 'node'],
  ["'jest' is not recognized as an internal or external command,", 'jest'],
  ["'jest' 不是内部或外部命令,", 'jest'],
  ["'jest' \ufffd\ufffd,", 'jest'],
  ['/usr/bin/python3.12: No module named pytest', 'pytest'],
])('`%s` says that %s is missing, as a line of its own', async ([line, program]) => {
  const quoted = `it printed ${line}\n${line.endsWith(',') ? '' : `${line}, it printed`}`;
  const box = project();
  expect([
    (await failureOf(`${line}\n`, box)).missingProgram,
    (await failureOf(quoted, box)).missingProgram,
  ]).toEqual([program, undefined]);
});

test.for([
  ["a check's own words", 'error: user: not found'],
  ["a module of the project's", 'python: No module named app'],
  ['what a test has printed', 'not ok 1 - a\nsh: 1: jest: not found'],
  ['what the check has gone on from', `sh: 1: jest: not found\n${'more\n'.repeat(12)}`],
])('no program is missing in %s', async ([, output]) => {
  expect((await failureOf(output)).missingProgram).toBeUndefined();
});

test('a script in the project is no missing program, as the task may be to write it', async () => {
  const box = project();
  const commands = ['./greet', `${box.project}/greet`, `${box.project}-tools/greet`];
  const runs = await Promise.all(commands.map((command) => commandRunner(box.place, allowance())(command)));
  expect(runs.map(({ failure }) => failure.missingProgram)).toEqual([undefined, undefined, commands[2]]);
});

test.for([
  ['Error: listen EADDRINUSE', true],
  ['Port 3000 is already in use', true],
  ['port 5432 was already allocated', true],
  ['http://localhost:3000 is already used', true],
  ['the name is already in use', undefined],
])('that `%s` is about a taken port is %s', async ([output, isPortTaken]) => {
  const box = project({ output });
  const asked = vi.fn(async (run, needsPorts) => needsPorts(await run()));
  const site = { folder: box.project, executor: hostExecutor, redirect: String, sharePorts: asked };
  const run = commandRunner(box.place, allowance(), 'check', site);
  expect([await run('cat output; false'), await run('cat output')]).toEqual([isPortTaken ?? false, false]);
});

test('a command may have a shorter limit than the allowance, and the next one still runs', async () => {
  const run = commandRunner(project().place, allowance());
  expect([(await run('sleep 30', 600)).failure.ending, (await run('true')).failure]).toEqual([
    'timed out after 1 s',
    undefined,
  ]);
});

test('what the sandbox has refused is the cause of a failure, or else dispensable', async () => {
  const box = project();
  const refusal = { access: 'write', path: '/data' };
  const executor = { ...hostExecutor, sandbox: { guard: (action) => action(), refusalIn: () => refusal } };
  const run = commandRunner(box.place, allowance(), 'check', {
    folder: box.project,
    executor,
    redirect: String,
  });
  expect([(await run('true')).dispensablePath, (await run('false')).failure.sandboxRefusal]).toEqual([
    '/data',
    refusal,
  ]);
});
