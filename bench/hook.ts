import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { conversation } from '../test/support/conversation.ts';
import { ROOT } from '../test/support/sandbox.ts';
import { startLoop as startProvenLoop } from './claim.ts';
import { expectCode, inSandbox, median, timeMs } from './measure.ts';

const TASK = 'x'.repeat(60);

/** The rules as installed, each run through a shell as Kimi does, in turn with an empty Node script. */
export function hook() {
  return inSandbox(async (box) => {
    const { stop, tool } = await install(box);
    box.git('init', '-q');
    box.git('commit', '-qm', 'Begin', '--allow-empty');
    const measure = (name: string, action: () => unknown, prepare?: () => unknown) =>
      compare(name, emptyScript(box), action, 100, prepare);
    const results = [
      await measure('a tool call, no loop', () => tool(0)),
      await measure('a stop, no loop', () => stop(0)),
    ];
    const chat = await startLoop(box);
    const bytes = Buffer.byteLength(stop(2));
    await chat.createGoal();
    results.push(await measure('a stop in an active loop', () => stop(2)));
    box.editState({ iteration: 10_000 });
    box.write('.omk/state/history.jsonl', box.read('.omk/state/history.jsonl').repeat(100));
    results.push(await measure('the same at iteration 10,000', () => stop(2)));
    results.push(
      await measure(
        "a goal turn's stop, which takes a checkpoint",
        () => stop(2),
        () => goalTurn(box, chat),
      ),
    );
    return [...results, { case: 'continue.md for a 60-character task, with the request for a goal', bytes }];
  });
}

/** What checkpoints cost in 100,000 committed files, against one `git status`. */
export function largeRepository() {
  return inSandbox(async (box) => {
    const { stop, prompt } = await install(box);
    for (let index = 0; index < 100_000; index++) {
      const folder = box.path(`src/${index % 1000}`);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${index}.txt`), `${index}\n`);
    }
    box.git('init', '-q');
    box.git('add', '.');
    box.git('-c', 'gc.auto=0', 'commit', '-qm', 'Begin');
    box.git('gc', '-q');
    const status = () => execFileSync('git', ['status', '--porcelain'], { cwd: box.project, env: box.env });
    const forget = () => {
      for (const folder of [`${box.ralphHome}/records`, box.path('.omk')])
        rmSync(folder, { recursive: true, force: true });
    };
    const first = await compare(
      "a loop's start, with the project's first checkpoint",
      status,
      () => prompt(0),
      9,
      forget,
    );
    const later = await compare("a later loop's start", status, () => prompt(0), 9);
    const chat = conversation(box);
    await chat.createGoal();
    const storedBefore = storedKib(box);
    const stops = await compare(
      'a stop that takes a checkpoint',
      status,
      () => stop(2),
      100,
      () => goalTurn(box, chat),
    );
    const kib = storedKib(box) - storedBefore;
    const listed = JSON.parse((await box.cli(['undo', '--list', '--json'])).stdout);
    if (listed.filter(({ cause }) => cause === 'work').length !== 100)
      throw new Error('Some stops took no checkpoint.');
    return [first, later, stops, { case: 'those 100 checkpoints, of a file of 20 bytes each', KiB: kib }];
  });
}

/** What a copy costs, new and brought up to date, against `cp -a`. The project is this one, with its packages. */
export function copy() {
  return inSandbox(async (box) => {
    execFileSync('cp', ['-a', `${ROOT}/.`, box.project]);
    box.write('test/a.txt', 'old');
    const claim = await startProvenLoop(box, '--verify "grep -q new test/a.txt"');
    const timeOfClaim = async (text: string) => {
      box.write('test/a.txt', text);
      return timeMs(() => claim());
    };
    const cpMs = await timeMs(async () => execFileSync('cp', ['-a', box.project, box.path('../copy')]));
    const rows = {
      'a claim that makes the copy': await timeOfClaim('new'),
      'the next claim': await timeOfClaim('newer'),
    };
    return Object.entries(rows).map(([name, ms]) => ({
      case: name,
      ms: Math.round(ms),
      'against, ms': Math.round(cpMs),
      ratio: Number((ms / cpMs).toFixed(2)),
    }));
  });
}

function storedKib(box): number {
  return Number.parseInt(execFileSync('du', ['-sk', `${box.ralphHome}/records`], { encoding: 'utf8' }), 10);
}

async function install(box) {
  box.write(join(box.bin, 'kimi'), '#!/bin/sh\necho 2.1.0\n', 0o755);
  expectCode(0, await box.cli(['install']));
  const { hooks } = parse(box.read(`${box.home}/.kimi-code/config.toml`));
  const rule = (event: string, fields = {}) => {
    const { command } = hooks.find(
      (it) => it.event === event && (!it.matcher || new RegExp(it.matcher).test('Bash')),
    );
    const payload = {
      hook_event_name: event,
      session_id: 'A',
      cwd: box.project,
      client_type: 'kimi_code_cli',
    };
    const options = {
      shell: true,
      env: box.env,
      input: JSON.stringify({ ...payload, ...fields }),
      encoding: 'utf8',
    };
    return (code: number): string => {
      const { status, stderr } = spawnSync(command, options);
      expectCode(code, { code: status, stderr });
      return stderr;
    };
  };
  // Every conversation begins so, and the hook then has its file to read.
  await conversation(box).send('SessionStart');
  return {
    stop: rule('Stop'),
    prompt: rule('UserPromptSubmit', { prompt: [{ text: `/skill:omk-ralph ${TASK}` }] }),
    tool: rule('PreToolUse', { tool_name: 'Bash', tool_input: { command: 'ls' } }),
  };
}

function emptyScript(box) {
  box.write('../empty.cjs', '');
  return () => spawnSync(process.execPath, [box.path('../empty.cjs')], { env: box.env });
}

async function startLoop(box) {
  const chat = conversation(box);
  await chat.slash(TASK);
  return chat;
}

function goalTurn(box, chat) {
  box.write('work.txt', String(Math.random()));
  return chat.goalTurn();
}

async function compare(
  name: string,
  base: () => unknown,
  action: () => unknown,
  runs: number,
  prepare?: () => unknown,
) {
  const times: [number[], number[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    await prepare?.();
    for (const [index, step] of [base, action].entries()) {
      const startedAtMs = performance.now();
      step();
      times[index].push(performance.now() - startedAtMs);
    }
  }
  const [baseMs, ms] = times.map(median);
  return {
    case: name,
    ms: Number(ms.toFixed(1)),
    'against, ms': Number(baseMs.toFixed(1)),
    ratio: Number((ms / baseMs).toFixed(2)),
  };
}
