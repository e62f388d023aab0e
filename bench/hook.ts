import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { conversation } from '../test/support/conversation.ts';
import { expectCode, inSandbox, median } from './measure.ts';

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
        "a goal turn's stop, which also reads the tree",
        () => stop(2),
        () => goalTurn(box, chat),
      ),
    );
    return [...results, { case: 'continue.md for a 60-character task, with the request for a goal', bytes }];
  });
}

/** What the progress check adds to a stop, against one `git status`. */
export function largeRepository() {
  return inSandbox(async (box) => {
    const { stop } = await install(box);
    for (let index = 0; index < 100_000; index++) {
      const folder = box.path(`src/${index % 1000}`);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${index}.txt`), `${index % 100}\n`);
    }
    box.git('init', '-q');
    box.git('add', '.');
    box.git('-c', 'gc.auto=0', 'commit', '-qm', 'Begin');
    const status = () => execFileSync('git', ['status', '--porcelain'], { cwd: box.project, env: box.env });
    const chat = await startLoop(box);
    await chat.createGoal();
    const rows = [
      await compare('a stop that does not read the tree', status, () => stop(2), 15),
      await compare(
        "a goal turn's stop",
        status,
        () => stop(2),
        15,
        () => goalTurn(box, chat),
      ),
    ];
    const ms = Math.round(rows[1].ms - rows[0].ms);
    return [...rows, { case: 'the difference', ms, ratio: Number((ms / rows[1]['against, ms']).toFixed(2)) }];
  });
}

async function install(box) {
  box.write(join(box.bin, 'kimi'), '#!/bin/sh\necho 2.1.0\n', 0o755);
  expectCode(0, await box.cli(['install']));
  const { hooks } = parse(box.read(`${box.home}/.kimi-code/config.toml`));
  const rule = (event: string, fields = {}) => {
    const { command } = hooks.find(
      (it) => it.event === event && (!it.matcher || it.matcher.includes('Bash')),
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
