import { type ChildProcess, type IOType, spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { decodeText } from '../../base/encoding.ts';
import { RalphError } from '../../base/error.ts';
import { packagePath } from '../folders.ts';
import type { Command, Platform } from './process.ts';

/** What windows-warden.ts is to start. `mark` names a variable, which all that it starts inherits. */
export interface WardenJob {
  file: string;
  args: string[];
  options: { shell?: boolean; windowsVerbatimArguments?: boolean; argv0?: string };
  mergesOutput: boolean;
  bash: string;
  mark: string;
}

const QUIETLY = { windowsHide: true, timeout: 15_000 };
const POWERSHELL = ['-NoProfile', '-NonInteractive', '-Command'];
/** The number is ES_CONTINUOUS with ES_SYSTEM_REQUIRED. */
const KEEP_AWAKE = `$power = Add-Type -PassThru -Name Power -MemberDefinition '[DllImport("kernel32.dll")] public static extern uint SetThreadExecutionState(uint flags);'; $power::SetThreadExecutionState(2147483649); [Console]::In.ReadToEnd()`;
/** Each prints a line for each process: its name, its parent and itself. Windows 11 has dropped the first, which is quicker. */
const PROCESS_LISTS = [
  ['wmic', 'process', 'get', 'Name,ParentProcessId,ProcessId'],
  [
    'powershell',
    ...POWERSHELL,
    `Get-CimInstance Win32_Process | ForEach-Object { $_.Name, $_.ParentProcessId, $_.ProcessId -join ' ' }`,
  ],
];
/** Git Bash's processes lose their Windows parent at an `exec`, and with a command that has ended. Its /proc still has them. */
const FIND_MARKED = `for process in /proc/[0-9]*; do
  mapfile -d '' variables <$process/environ && [[ \${variables[*]} =~ $0 ]] && read -r pid <$process/winpid; echo $pid; pid=
done`;

const marks = new WeakMap<ChildProcess, string>();
const ending = new Set<ChildProcess>();
let bash: string | undefined;

export const windows: Platform = {
  shell: gitBash,
  // PowerShell does not start without a console, so it is not detached.
  keepAwake: (options) => spawn('powershell', [...POWERSHELL, KEEP_AWAKE], options),
  spawn(command, options, mergesOutput) {
    const mark = `OMK_RALPH_GROUP_${Math.floor(1e14 * (1 + Math.random()))}`;
    const job: WardenJob = { ...launchOf(command), mergesOutput, bash: gitBash(), mark };
    const stdio = [...(options.stdio as (IOType | number)[]), 'overlapped' as const];
    // Windows would end a child that is not detached together with us, and leave that one's children.
    const child = spawn(process.execPath, [packagePath('hooks', 'warden.cjs')], {
      ...options,
      stdio,
      detached: true,
    });
    (child.stdio?.[3] as Writable | undefined)?.on('error', () => {}).write(`${JSON.stringify(job)}\n`);
    marks.set(child, mark);
    return child;
  },
  askToEnd(child) {
    // The end of a phase ends all of its commands, for which one search is enough.
    if (ending.size === 0) queueMicrotask(endGroups);
    ending.add(child);
  },
  kill: (child) => child.kill(),
};

function endGroups(): void {
  const children = [...ending].filter((child) => marks.has(child));
  ending.clear();
  if (children.length === 0) return;
  endTrees(
    gitBash(),
    children,
    children.flatMap((child) => marks.get(child) ?? []),
  );
  for (const child of children) marks.delete(child);
}

/** Ends those of `children` that still run, whatever has one of the `marks`, and all below those. */
export function endTrees(bash: string, children: ChildProcess[], marks: string[]): void {
  const { file, args, options } = inBash(bash, FIND_MARKED, marks.join('|'));
  const marked = String(spawnSync(file, args, { ...options, ...QUIETLY }).stdout).match(/\d+/g) ?? [];
  const running = children.flatMap(
    ({ pid, exitCode, signalCode }) => (exitCode === null && !signalCode && pid) || [],
  );
  const pids = [...running, ...marked].flatMap((pid) => ['/pid', String(pid)]);
  if (pids.length > 0) spawnSync('taskkill', ['/f', '/t', ...pids], QUIETLY);
}

function launchOf(command: Command): Pick<WardenJob, 'file' | 'args' | 'options'> {
  if (typeof command === 'string') return inBash(gitBash(), command);
  const [file = '', ...args] = command;
  if (!/\.(cmd|bat)$/i.test(file)) return { file, args, options: {} };
  return { file: command.map((word) => `"${word}"`).join(' '), args: [], options: { shell: true } };
}

/** Git Bash splits its command line by rules of its own, and Node's quoting would cost it backslashes. */
function inBash(file: string, ...words: string[]) {
  const args = ['-c', ...words.map((word) => `"${word.replace(/["\\]/g, '\\$&')}"`)];
  return { file, args, options: { windowsVerbatimArguments: true, argv0: `"${file}"` } };
}

/** Looks where Kimi does. */
function gitBash(): string {
  const { KIMI_SHELL_PATH = '', ProgramFiles = '', LOCALAPPDATA = '' } = process.env;
  const inGit = () => {
    const core = spawnSync('git', ['--exec-path'], QUIETLY).stdout?.toString().trim();
    const roots = [
      core && join(core, '../../..'),
      join(ProgramFiles, 'Git'),
      join(LOCALAPPDATA, 'Programs/Git'),
    ];
    return roots
      .flatMap((root) => (root ? ['bin', 'usr/bin'].map((it) => join(root, it, 'bash.exe')) : []))
      .find(existsSync);
  };
  bash ??= existsSync(KIMI_SHELL_PATH) ? KIMI_SHELL_PATH : inGit();
  if (bash) return bash;
  throw new RalphError(
    'Git Bash was not found. Install Git for Windows, or set KIMI_SHELL_PATH to a bash.exe.',
  );
}

/** The program that has started us through a shell. cmd.exe has no `$PPID` to tell it by. */
export function starterOfShell(): number | undefined {
  for (const [program = '', ...args] of PROCESS_LISTS) {
    const listing = decodeText(spawnSync(program, args, QUIETLY).stdout ?? undefined);
    const rows = [...listing.matchAll(/^(.*?) +(\d+) +(\d+)\s*$/gm)];
    const processes = new Map(
      rows.map(([, name = '', parent, pid]) => [Number(pid), { name, parent: Number(parent) }]),
    );
    let pid = process.ppid;
    for (let it = processes.get(pid); it; it = processes.get(pid)) {
      if (!/^(cmd|bash|sh)\.exe$/i.test(it.name)) return pid;
      processes.delete(pid);
      pid = it.parent;
    }
  }
  return undefined;
}
