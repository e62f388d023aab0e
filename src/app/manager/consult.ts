import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Job } from '../../agent/agent.ts';
import { callAgent } from '../../agent/call.ts';
import { agentCommands, chooseTeam } from '../../agent/team.ts';
import { decodeText } from '../../base/encoding.ts';
import { InterruptedError, RalphError } from '../../base/error.ts';
import { clip } from '../../base/text.ts';
import { withCopy } from '../../copy/copy.ts';
import { loadProjectSecrets } from '../../git/env-files.ts';
import type { RunOptions } from '../../loop/loop.ts';
import { addSpent, type Spent, type Usage, usageOf } from '../../loop/usage.ts';
import { note } from '../../prompt/template.ts';
import { DEFAULT_RUN_OPTIONS } from '../../run/begin.ts';
import type { RunHost } from '../../run/context.ts';
import { inSandbox } from '../../run/sandboxed.ts';
import { keepFile } from '../../store/kept-files.ts';
import { placeOf } from '../../store/place.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { readIfPresent, removeTree } from '../../system/files.ts';

const MAX_TRIES = 3;
const SHOWN_ANSWER_LENGTH = 30_000;

interface Inquiry<Answer> {
  phase: Job['phase'];
  /** Such as "planner". */
  role: string;
  prompt: string;
  /** The file, in the project, that the answer is written to. */
  path: string;
  /** Faults are sent back to the agent. */
  read(bytes: Buffer): Promise<{ answer: Answer } | { faults: string[] }>;
}

export interface Adviser {
  /** The copy of the project that the agent works in. */
  folder: string;
  ask<Answer>(inquiry: Inquiry<Answer>): Promise<Answer>;
  usage(): Usage | null;
}

/** Lends `action` an agent that works in a copy, so that nothing which it does there reaches the project. */
export function consult<T>(
  host: RunHost,
  given: Partial<RunOptions> & { hasCritic?: boolean },
  action: (adviser: Adviser) => Promise<T>,
): Promise<T> {
  return inSandbox(host, given, (inside) => {
    if (!inside.sandboxing.name) host.emit({ type: 'notice', text: inside.sandboxing.notice });
    return consultInCopy(inside, given, action);
  });
}

async function consultInCopy<T>(
  host: RunHost,
  given: Partial<RunOptions> & { hasCritic?: boolean },
  action: (adviser: Adviser) => Promise<T>,
): Promise<T> {
  const { place: main, interrupt: signal, emit } = host;
  const options = { ...DEFAULT_RUN_OPTIONS, ...given };
  const { deny, verify = [] } = loadSettings(main);
  const commands = [...verify, ...agentCommands(options)];
  let spent: Spent | undefined;
  await loadProjectSecrets(main.project);
  return withCopy(main, { signal, commands }, async (site) => {
    const { folder } = site;
    const place = { ...placeOf(folder, main.home), main, site };
    const team = (await chooseTeam(host.chooseAgent, options, Boolean(given.hasCritic)))();

    async function ask<Answer>({ phase, role, prompt, path, read }: Inquiry<Answer>): Promise<Answer> {
      const reportFile = join(folder, path);
      const member = phase === 'review' ? team.reviewer : team.worker;
      for (let [tries, sentBack] = [1, '']; ; tries++) {
        emit({ type: 'notice', text: `The ${role} is at work.` });
        const outcome = await callAgent(member, {
          ...options,
          place,
          phase,
          reportFile,
          deny,
          signal,
          emit,
          name: role,
          prompt() {
            mkdirSync(place.stateFolder, { recursive: true });
            removeTree(reportFile);
            return prompt + sentBack;
          },
          onUsage(more) {
            spent = addSpent(spent, more);
          },
        });
        signal.throwIfAborted();
        const bytes = readIfPresent(reportFile);
        if ('cause' in outcome && !bytes) {
          const next = outcome.kind === 'login_error' ? member.agent.loginHint : 'Put that right';
          throw new RalphError(
            `The ${role} failed: ${outcome.cause.replace(/\.$/, '')}. ${next}, and try again.`,
          );
        }
        const result = bytes ? await read(bytes) : { faults: [`${path} was not written`] };
        if ('answer' in result) return result.answer;
        const faults = result.faults.join('; ');
        if (tries === MAX_TRIES) {
          const kept = bytes ? keepFile(main, 'logs', `${role}.json`, bytes) : outcome.trace.output;
          throw new RalphError(
            `After ${tries} tries, the ${role}'s answer still cannot be used: ${faults}. Nothing was changed; see ${kept}, and try again.`,
          );
        }
        emit({ type: 'notice', text: `Sent back: ${faults}.` });
        sentBack = `\n\n${note('answer-faulty', { faults, answer: clip(decodeText(bytes), SHOWN_ANSWER_LENGTH) })}`;
      }
    }
    return action({ folder, ask, usage: () => usageOf(spent) }).finally(team.close);
  }).catch((error) => {
    throw signal.aborted ? new InterruptedError('Interrupted. Nothing was changed.') : error;
  });
}
