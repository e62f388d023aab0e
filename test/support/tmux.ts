import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { isRunning } from '../../src/system/process.ts';
import { until } from './sandbox.ts';

const STILL_MS = 800;

/** Runs a command in a terminal, on a tmux server of the sandbox's own. */
export function openTmux(box, command, [columns, rows] = [200, 50]) {
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-S', join(box.root, 'tmux'), ...args], {
      env: { ...box.env, PATH: `${box.env.PATH}:${process.env.PATH}`, TERM: 'xterm-256color' },
      encoding: 'utf8',
    });
  tmux('new-session', '-d', '-x', `${columns}`, '-y', `${rows}`, '-c', box.project, ...command);
  const pid = Number(tmux('display-message', '-p', '#{pane_pid}'));
  box.onDispose(() => {
    tmux('kill-server');
    return until(() => !isRunning(pid));
  });
  const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-1000');
  const terminal = {
    screen,
    footer: () => screen().trimEnd().split('\n').at(-2).trim(),
    inColour: () => tmux('capture-pane', '-p', '-e'),
    press: (key) => tmux('send-keys', key),
    waitFor: (text) =>
      until(
        () => screen().includes(text),
        () => `"${text}" in\n${screen()}`,
      ),
    /** Waits first for the screen to be still: a spinner turns for as long as Kimi is busy. */
    async type(text) {
      let [last, changedAtMs] = ['', Date.now()];
      await until(() => {
        const now = screen();
        if (now !== last) [last, changedAtMs] = [now, Date.now()];
        return Date.now() - changedAtMs > STILL_MS;
      }, screen);
      const count = () => screen().split(text.slice(-20)).length;
      const before = count();
      // As a bracketed paste, so that Kimi neither completes the text nor takes Enter as part of it.
      tmux('set-buffer', '--', text);
      tmux('paste-buffer', '-p');
      await until(() => count() > before, screen);
      terminal.press('Enter');
    },
  };
  return terminal;
}
