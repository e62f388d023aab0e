import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { RalphError } from '../base/error.ts';
import { oneLine } from '../base/text.ts';
import { forgetConversation, usedConversations } from '../hook/conversation-file.ts';
import { ask, findHosts, type Host, hostTitle, NO_KIMI } from '../kimi/hosts.ts';
import { whatIsMissing } from '../kimi/session-files.ts';
import { newState } from '../loop/state.ts';
import { placeOf } from '../store/place.ts';
import { forgetProject } from '../store/record-file.ts';
import { loadIfWhole, removeTree, toJson, writeAtomic } from '../system/files.ts';
import { planEdit } from './config-file.ts';
import { outdated, runtimeCopies, skillCopies } from './copies.ts';
import { hostProblems } from './host-problems.ts';
import { configRule, isOurCommand, nodeOf, rulesFor, type Target } from './rule-command.ts';

const REINSTALL = 'Run `omk-ralph install`.';

interface Diagnosis {
  title: string;
  /** Each names what is wrong, and the fix. */
  problems: string[];
}

export function doctor(target: Target): Diagnosis[] {
  const hosts = findHosts();
  const diagnoses = hosts.map((host) => ({ title: hostTitle(host), problems: examine(host, target) }));
  if (hosts.length === 0) diagnoses.push({ title: 'Kimi', problems: [NO_KIMI] });
  if (process.env.OMK_RALPH === '0') {
    diagnoses.push({ title: 'Environment', problems: ['OMK_RALPH=0 turns the hook off. Unset it.'] });
  }
  return diagnoses;
}

function examine(host: Host, target: Target): string[] {
  try {
    const { rules } = planEdit(host.configFile, []);
    const ours = rules.filter(({ command }) => isOurCommand(command));
    const stop = ours.find(({ event }) => event === 'Stop');
    const problems = [...hostProblems(host, rules), ...sessionProblems(host, target.home)];
    if (!stop) {
      const plugin = join(host.configFile, '../plugins/managed/omk-ralph');
      const problem = existsSync(plugin)
        ? pluginProblem(plugin, target.home)
        : `${host.configFile} has no Stop rule of omk-ralph. ${REINSTALL}`;
      return problem ? [...problems, problem] : problems;
    }

    const installed = { ...target, node: nodeOf(stop.command) ?? target.node };
    if (!existsSync(installed.node)) {
      return [
        ...problems,
        `Node has moved: the rules start ${installed.node}, which is gone, and have to search for another. ${REINSTALL}`,
      ];
    }
    const wanted = rulesFor(host).map((rule) => configRule(rule, installed));
    if (!isDeepStrictEqual(ours, wanted)) {
      problems.push(
        `The rules in ${host.configFile} are not those for this Kimi and ${target.home}. ${REINSTALL}`,
      );
    }
    const [staleFile] = outdated(runtimeCopies(installed)).keys();
    if (staleFile) problems.push(`${staleFile} is missing, or from another build. ${REINSTALL}`);
    return [...problems, skillProblem(host), configProblem(host), tryRule(stop.command, target.home)].filter(
      (it) => it !== undefined,
    );
  } catch (error) {
    if (error instanceof RalphError) return [error.message];
    throw error;
  }
}

/** It takes three in a row, since the user may have deleted one. */
function sessionProblems({ name }: Host, home: string): string[] {
  const missing = name === 'Kimi Code' ? usedConversations(home).slice(0, 3).map(whatIsMissing) : [];
  if (missing.length === 0 || missing.includes(undefined)) return [];
  return [
    `This Kimi's session files are not understood: ${missing[0]} was not found for its last conversations. Loops go on, but count no tokens, do not wait for background commands, and may take a subagent's stop for the agent's. Upgrade omk-ralph.`,
  ];
}

/** Kimi runs a plugin's rules in its folder. */
function pluginProblem(folder: string, home: string): string | undefined {
  const again = 'Install the plugin again.';
  const { hooks = [] } =
    loadIfWhole<{ hooks?: { event: string; command: string }[] }>(join(folder, 'kimi.plugin.json')) ?? {};
  const stop = hooks.find(({ event }) => event === 'Stop');
  if (!stop) return `The plugin in ${folder} has no Stop rule. ${again}`;
  const env = { KIMI_PLUGIN_ROOT: folder, KIMI_CODE_HOME: join(folder, '../../..') };
  return tryRule(stop.command, home, {
    cwd: folder,
    env,
    remedy: `It needs \`node\` on Kimi's PATH. If that is there: ${again}`,
  });
}

/** One rule that Kimi Code rejects, ours or not, makes it ignore them all. */
function configProblem({ name, program }: Host): string | undefined {
  if (name !== 'Kimi Code' || !program) return undefined;
  const { isOk, stdout, stderr } = ask(program, 'doctor');
  const complaint = isOk ? undefined : /^.*\bhooks\b.*$/m.exec(stdout + stderr)?.[0];
  return (
    complaint &&
    `Kimi rejects a hook rule, and so ignores them all (${oneLine(complaint, 100)}). Run \`kimi doctor\`, and correct that rule.`
  );
}

function skillProblem({ skillsFolder }: Host): string | undefined {
  const folder = join(skillsFolder, 'omk-ralph');
  const copies = skillCopies(skillsFolder, 'omk-ralph');
  return copies && outdated(copies).size > 0
    ? `The skill in ${folder} is missing or out of date. ${REINSTALL}`
    : undefined;
}

/** Stops in a scratch project with an active loop, through the shell as Kimi does. */
function tryRule(
  command: string,
  home: string,
  plugin?: { cwd: string; env: object; remedy: string },
): string | undefined {
  const place = placeOf(mkdtempSync(join(tmpdir(), 'omk-ralph-doctor-')), home);
  const task = `doctor ${place.key}`;
  try {
    writeAtomic(place.stateFile, toJson(newState(task)));
    const { status, stderr, error } = spawnSync(command, {
      shell: true,
      cwd: plugin?.cwd ?? place.project,
      env: { ...process.env, ...plugin?.env, OMK_RALPH: undefined },
      input: JSON.stringify({ hook_event_name: 'Stop', session_id: task, cwd: place.project }),
      encoding: 'utf8',
      timeout: 30_000,
      windowsHide: true,
    });
    if (status === 2 && stderr.includes(task)) return undefined;
    const said = oneLine(error?.message ?? stderr, 300) || 'no output';
    return `The Stop rule did not hold an active loop (exit ${status}: ${said}). ${plugin?.remedy ?? REINSTALL}`;
  } finally {
    forgetConversation(home, task);
    forgetProject(place);
    removeTree(place.project);
  }
}
