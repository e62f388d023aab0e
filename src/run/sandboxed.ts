import { existsSync } from 'node:fs';
import { agentCommands } from '../agent/team.ts';
import { RalphError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import { listSome } from '../base/text.ts';
import type { RunOptions } from '../loop/loop.ts';
import { hasOwnSandbox } from '../sandbox/agents.ts';
import { withSandbox } from '../sandbox/open.ts';
import { rulesOf } from '../sandbox/policy.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import type { Sandboxing } from '../store/side-file.ts';
import { siteOf } from '../store/site.ts';
import { arePowersTrusted } from '../store/trust-file.ts';
import { hostExecutor, withEnv } from '../system/executor/executor.ts';
import type { PathRules } from '../system/executor/sandbox.ts';
import { attempt } from '../system/files.ts';
import { userHome } from '../system/folders.ts';
import type { RunHost } from './context.ts';

/** A host whose `place` has the sandbox, if there is one. */
export type SandboxedHost = RunHost & { sandboxing: Sandboxing };

const UNCONFINED = 'The agent can change all that you can.';

/** Gives `action` a host whose commands run in a sandbox, unless there is none to be had or the user wants none. */
export async function inSandbox<T>(
  host: RunHost,
  options: Partial<RunOptions>,
  action: (host: SandboxedHost) => Promise<T>,
): Promise<T> {
  const { place, sandboxKinds: kinds } = host;
  const without = (why: string) =>
    action({ ...host, sandboxing: { name: null, notice: `${why} ${UNCONFINED}` } });
  if (options.sandbox === false) return without('No sandbox is used, as --no-sandbox was given.');
  const tell = (text: string) => host.emit({ type: 'notice', text });
  return withSandbox({ place, kinds, more: allowedPaths(place, tell), tell }, async (open) => {
    if (!open.kind && options.sandbox) throw new RalphError(`${open.problem} Or leave out --sandbox.`);
    if (!open.kind) return without(open.problem);
    const { kind, sandbox, exposed } = open;
    const site = { ...siteOf(place), executor: withEnv(hostExecutor, {}, sandbox) };
    const notice = [
      `The sandbox is ${kind.name}: writes stay in the place of work, and the network is open.`,
      exposed.length > 0
        ? `It cannot hide ${listSome(exposed, 5)}, as that lies in a writable folder.`
        : 'Your keys are hidden.',
      !kind.nests &&
        agentCommands(options).some(hasOwnSandbox) &&
        'Codex cannot work inside it, and is left to its own sandbox, which hides no keys.',
    ]
      .filter(Boolean)
      .join(' ');
    return action({ ...host, place: { ...place, site }, sandboxing: { name: kind.name, notice } });
  });
}

/** A clone's settings are a stranger's, and an agent in the checkout can edit them. */
function allowedPaths(place: Place, tell: (text: string) => void): PathRules {
  const settings = attempt(() => loadSettings(place)) ?? {};
  const { read = [], write = [] } = settings.sandbox ?? {};
  if (read.length + write.length === 0) return {};
  if (!arePowersTrusted(place, settings)) {
    tell(
      `"sandbox" in ${SETTINGS_PATH} is not used, since you have not allowed it. Read it, and run \`omk-ralph trust\`.`,
    );
    return {};
  }
  const expanded = (paths: string[]) =>
    paths.map((path) =>
      path.replace(/^~(?=\/|$)/, userHome).replace(/^\$(\w+)/, (word, name) => process.env[name] || word),
    );
  const rules = {
    ...rulesOf('read', expanded(read), place.project),
    ...rulesOf('write', expanded(write), place.project),
  };
  for (const path of Object.keys(rules).filter((it) => !existsSync(it)))
    tell(`"sandbox" names ${path}, which counts only once it exists. Make it, or name its folder.`);
  return rules;
}
