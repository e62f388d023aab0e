import { expect } from 'vitest';
import { sandbox } from './fixtures.ts';
import { HOOK, STATE } from './sandbox.ts';
import { OBJECTIVE } from './scripted-agent.ts';

export const ALLOWED = { code: 0, stdout: '', stderr: '' };
export const blockedWith = (text) => ({
  code: 2,
  stdout: '',
  stderr: typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text),
});

export function loadedSkill(skill, args = '', body = 'The omk-ralph hook') {
  const escaped = args.replace(
    /[&<>"]/g,
    (it) => `&${{ '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot' }[it]};`,
  );
  const tag = `<skill-loaded name="${skill}" trigger="user-slash" source="user" dir="/skills" args="${escaped}">`;
  return `User activated the skill "${skill}". Follow the loaded skill instructions.\n\n${tag}\n${body}\n</skill-loaded>`;
}

/** Sends the hook what Kimi Code sends it, or with `python`, what kimi-cli does. */
export function conversation(box, id = 'A', { python = false, args = [] } = {}) {
  let turnId = 0;
  const payload = (event, fields) => {
    const common = { hook_event_name: event, session_id: id, cwd: box.project };
    return JSON.stringify({ ...common, ...(!python && { client_type: 'kimi_code_cli' }), ...fields });
  };
  const launch = (event, fields, options) =>
    box.start(process.execPath, [HOOK, ...args], { input: payload(event, fields), ...options });
  const send = (event, fields, options) =>
    options ? launch(event, fields, options).done : box.hook(payload(event, fields), args);
  const chat = {
    launch,
    send,
    stop: () => send('Stop', { stop_hook_active: false }),
    say: (text) => send('UserPromptSubmit', { prompt: python ? text : [{ type: 'text', text }] }),
    /** A slash command as the terminal or an editor shows it. */
    slash: (text, skill = 'omk-ralph') =>
      send('TurnStarted', {
        turn_id: turnId++,
        origin_kind: 'skill_activation',
        prompt: loadedSkill(skill, text),
      }),
    /** A prompt in which the terminal has found these skills' names. */
    withSkills: (text, skills) =>
      send('UserPromptSubmit', {
        prompt: [...skills.map((skill) => loadedSkill(skill)), text].map((part) => ({
          type: 'text',
          text: part,
        })),
      }),
    readState: () => chat.tool('Read', { path: box.path(STATE) }),
    goalTurn: () =>
      send('TurnStarted', {
        turn_id: turnId++,
        origin_kind: 'system_trigger',
        origin_name: 'goal_continuation',
      }),
    userTurn: () => send('TurnStarted', { turn_id: turnId++, origin_kind: 'user' }),
    subagentTurn: (options) =>
      send('TurnStarted', { turn_id: 0, origin_kind: 'system_trigger', origin_name: 'subagent' }, options),
    tool: (name, input = {}) =>
      send('PreToolUse', { tool_name: name, tool_input: input, tool_call_id: 'call' }),
    bash: (command = 'make') => chat.tool('Bash', { command }),
    createGoal: (input) => chat.tool('CreateGoal', { objective: OBJECTIVE, ...input }),
    updateGoal: (status) => chat.tool('UpdateGoal', { status }),
    async goalTurnAndStop() {
      await chat.goalTurn();
      return chat.stop();
    },
  };
  return chat;
}

/** Puts conversation A in Kimi's index, and returns the folder for its files. */
export function kimiSession(box) {
  const sessionDir = `${box.home}/.kimi-code/sessions/A`;
  box.write(
    `${box.home}/.kimi-code/session_index.jsonl`,
    `${JSON.stringify({ sessionId: 'A', sessionDir })}\n`,
  );
  return sessionDir;
}

/** A loop that the user has just started in conversation A. */
export async function startedLoop(text = 'fix it', box = sandbox()) {
  const chat = conversation(box);
  expect(await chat.slash(text)).toEqual(ALLOWED);
  const claimDone = (fields) =>
    box.write(STATE, { workflow: 'ralph', status: 'done', reason: 'OMK_RALPH_DONE', ...fields });
  return { box, chat, claimDone };
}

export async function loopWithGoal(text, box) {
  const loop = await startedLoop(text, box);
  expect(await loop.chat.createGoal()).toEqual(ALLOWED);
  return loop;
}
