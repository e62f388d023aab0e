import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { compiledSandbox } from '../support/fixtures.ts';
import { CLI, STATE, until } from '../support/sandbox.ts';

// The tests of this folder need nothing but Node and git, and run on this system or under Wine.

/** The folder that scripts/set-up-wine.sh has made. */
export const WINE = process.env.OMK_TEST_WINE;
export const IS_WINDOWS = Boolean(WINE) || process.platform === 'win32';
/** A path of ours, as the system under test writes it. */
export const native = (path) => (WINE ? `Z:${path.replaceAll('/', '\\')}` : path);
export const NODE = WINE ? native(join(WINE, 'conda/node.exe')) : process.execPath;
export const DONE = { status: 'done', reason: 'OMK_RALPH_DONE' };

/** A repository of `files`, and a home, with spaces and Chinese letters in their paths. */
export function system(files = {}) {
  const box = compiledSandbox({ prefix: 'omk 项目-', homeName: 'Bö (李)' });
  const env = WINE ? wineEnvironment(box) : box.env;
  if (process.platform === 'win32') env.PATH += `;${join(NODE, '..')}`;
  else if (!WINE) symlinkSync(NODE, join(box.bin, 'node'));
  box.git('init', '-q');
  for (const setting of [
    'user.name=Bo',
    'user.email=bo@example.com',
    `core.ignorecase=${box.exists('.GIT') || IS_WINDOWS}`,
    `core.filemode=${!IS_WINDOWS}`,
  ])
    box.git('config', ...setting.split('='));
  for (const [path, content] of Object.entries({ 'README.md': 'A project\n', ...files }))
    box.write(path, content);
  box.git('add', '.');
  box.git('commit', '-qm', 'Begin');

  let count = 0;
  const start = (command, args = [], options = {}) => {
    const file = join(box.root, `start-${++count}`);
    box.write(file, { command, args, cwd: native(box.project), env, ...options });
    const starter = [native(join(import.meta.dirname, 'start.cjs')), native(file)];
    const wineEnv = {
      HOME: box.home,
      PATH: '/usr/bin:/bin',
      LANG: 'C.UTF-8',
      WINEPREFIX: `${WINE}/prefix`,
      WINEDEBUG: '-all',
    };
    const [program, ...words] = WINE ? ['wine', NODE, '--title=node', ...starter] : [NODE, ...starter];
    const child = spawn(program, words, { env: WINE ? wineEnv : env, stdio: 'ignore' });
    const gone = once(child, 'exit');
    box.onDispose(() => child.kill('SIGKILL') && gone);
    const ended = () => box.exists(`${file}.ended`) && box.read(`${file}.ended`);
    return {
      gone,
      pid: () => box.read(`${file}.pid`),
      done: until(ended, () => `${command} ${args} to end`, 110_000).then(() => JSON.parse(ended())),
    };
  };
  const run = (...call) => start(...call).done;
  const cli = (...args) => run(NODE, [native(CLI), ...args]);
  const kimiFile = (name) => join(box.home, '.kimi-code', name);
  const kimiExits = join(box.root, 'kimi-exits');
  const hooks = [];
  const ruleFor = (event) =>
    parse(box.read(kimiFile('config.toml'))).hooks.find((it) => it.event === event).command;

  const it = {
    box,
    env,
    start,
    run,
    cli,
    kimiFile,
    ruleFor,
    node: (script) => run(NODE, ['-e', script]),
    status: async () => JSON.parse((await cli('status', '--json')).stdout),
    /** Puts a program on the PATH that runs Node with `args`. */
    program(name, ...args) {
      const line = [NODE, ...args].map((word) => `"${word}"`).join(' ');
      if (IS_WINDOWS) box.write(join(box.bin, `${name}.cmd`), `@${line} %*\r\n`);
      else box.write(join(box.bin, name), `#!/bin/sh\nexec ${line} "$@"\n`, 0o755);
    },
    install() {
      it.program('kimi', '-p', "'2.1.0'", '--');
      return cli('install', '--mcp');
    },
    /** Runs a rule through the shell, as Kimi does, from a process that stays until `exitKimi`. */
    send(event, fields, { command = ruleFor(event), ...options } = {}) {
      const payload = {
        hook_event_name: event,
        session_id: 'A',
        cwd: native(box.project),
        client_type: 'kimi_code_cli',
      };
      const input = JSON.stringify({ ...payload, ...fields });
      hooks.push(start(command, [], { shell: true, input, staysUntil: native(kimiExits), ...options }));
      return hooks.at(-1).done;
    },
    say: (text, options) => it.send('UserPromptSubmit', { prompt: [{ type: 'text', text }] }, options),
    claim(fields) {
      box.write(STATE, { ...DONE, ...fields });
      return it.send('Stop');
    },
    exitKimi() {
      box.write(kimiExits, '');
      return Promise.all(hooks.map(({ gone }) => gone));
    },
    /** The flags of a run whose agent is this script for Node. It has `fs`, its `prompt`, and `done()`. */
    agent(script) {
      const start = `const fs = require('fs'), prompt = fs.readFileSync(0, 'utf8');
const done = () => fs.writeFileSync('${STATE}', '${JSON.stringify(DONE)}');`;
      box.write('../agent.cjs', `${start}\n${script}`);
      env.AGENT = native(box.path('../agent.cjs'));
      return ['--no-review', '--agent-command', 'node "$AGENT"'];
    },
  };
  return it;
}

function wineEnvironment(box) {
  const folders = [box.bin, ...['bin', 'conda'].map((name) => join(WINE, name))].map(native);
  mkdirSync(join(box.root, 'temp'));
  return {
    USERPROFILE: native(box.home),
    TEMP: native(join(box.root, 'temp')),
    SystemRoot: 'C:\\windows',
    ComSpec: 'C:\\windows\\system32\\cmd.exe',
    PATHEXT: '.COM;.EXE;.BAT;.CMD',
    PATH: [...folders, 'C:\\windows\\system32', 'C:\\windows\\system32\\wbem'].join(';'),
    KIMI_SHELL_PATH: native(join(WINE, 'conda/Library/usr/bin/bash.exe')),
    NODE_OPTIONS: '--title=node',
  };
}
