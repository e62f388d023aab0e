import { type createSandbox, STATE } from '../test/support/sandbox.ts';

type Box = ReturnType<typeof createSandbox>;

/** What came of a claim: `proof`, or else why it was refused. */
export interface Judgement {
  outcome: 'checks' | 'checks_changed' | 'evidence' | 'doubted' | 'asked' | 'failed';
  isShown?: boolean;
}

/** Starts a loop in the compiled hook, as `kimi -p` does, and returns the way to claim "done" in it. */
export async function startLoop(box: Box, options: string) {
  const send = (fields: object) =>
    box.hook(
      JSON.stringify({ session_id: 'bench', cwd: box.project, client_type: 'kimi_code_cli', ...fields }),
    );
  await send({
    hook_event_name: 'UserPromptSubmit',
    prompt: [{ text: `/skill:omk-ralph do it ${options}` }],
  });
  const started = await box.status();
  if (started.status !== 'active') throw new Error(`The loop did not start: ${started.reason}`);

  return async (testChanges?: string): Promise<Judgement> => {
    box.write(STATE, { status: 'done', reason: 'OMK_RALPH_DONE', test_changes: testChanges });
    const { stderr } = await send({ hook_event_name: 'Stop' });
    const { proof, shown_by, reason, last_failure } = await box.status();
    if (proof) return { outcome: proof, isShown: shown_by?.length > 0 };
    if (reason.includes('sent back once')) return { outcome: 'asked' };
    if (!last_failure) throw new Error(`The claim was not judged: ${stderr}`);
    return { outcome: reason.includes('doubtful') ? 'doubted' : 'failed' };
  };
}

/** Lets the checks find this machine's runners, and `programs` first. The home stays a throwaway. */
export function withRunners(box: Box, ...programs: string[]): void {
  const { PATH, HOME, RUSTUP_HOME = `${HOME}/.rustup`, PYENV_ROOT = `${HOME}/.pyenv` } = process.env;
  Object.assign(box.env, {
    PATH: [...programs, PATH].join(':'),
    RUSTUP_HOME,
    PYENV_ROOT,
    GOCACHE: `${HOME}/.cache/omk-ralph/runners/go`,
    // Python would take an edit of the same size, in the same second, for no edit.
    PYTHONDONTWRITEBYTECODE: '1',
    npm_config_update_notifier: 'false',
  });
}
