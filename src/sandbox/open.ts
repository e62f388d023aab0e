import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../base/text.ts';
import type { Place } from '../store/place.ts';
import type { Access, AgentKind, PathRules, Sandbox } from '../system/executor/sandbox.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { isWithin } from '../system/folders.ts';
import type { Env } from '../system/git.ts';
import { isRunning } from '../system/process.ts';
import { agentAccess, hasOwnSandbox } from './agents.ts';
import { checkoutRules, withFilesKept } from './checkout.ts';
import type { WorkingKind } from './choose.ts';
import { chooseKind } from './choose.ts';
import type { Rule, SandboxKind } from './kind.ts';
import { accessOf, resolveRules, rulesOf, usualRules } from './policy.ts';
import { findRefusal } from './refusal.ts';
import { prepareTools } from './tools.ts';

/** Holds a folder for each process that has a sandbox open. */
export const SANDBOXES_FOLDER = 'sandboxes';

/** The key is hidden, so an agent's commit, or a test's, could not be signed. */
const UNSIGNED = `GIT_CONFIG_PARAMETERS="\${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'commit.gpgsign=false' 'tag.gpgsign=false'"`;

export interface SandboxRequest {
  place: Place;
  kinds: SandboxKind[];
  /** What the settings add. */
  more: PathRules;
  tell(text: string): void;
}

export type OpenSandbox =
  { kind: SandboxKind; sandbox: Sandbox } | { kind?: undefined; sandbox?: undefined; problem: string };

/** Lends `action` a sandbox around the project's checkout. Nothing that was started in it outlives that. */
export async function withSandbox<T>(
  request: SandboxRequest,
  action: (open: OpenSandbox) => Promise<T>,
): Promise<T> {
  const { place, kinds } = request;
  const choice = await chooseKind(kinds, place.home);
  if (!choice.kind) return action(choice);
  const scratch = makeScratch(place.home);
  try {
    return await action({ kind: choice.kind, sandbox: await aroundCheckout(request, choice, scratch) });
  } finally {
    await choice.confinement.close?.();
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function aroundCheckout(
  { place, more, tell }: SandboxRequest,
  { kind, confinement }: WorkingKind,
  scratch: string,
) {
  const checkout = await checkoutRules(place.project);
  const [tools, agents] = [prepareTools(checkout.root), agentAccess(join(scratch, 'kimi'))];
  const shared = { ...tools.rules, ...usualRules(place.home), ...agents.rules.all };

  const around = (area: PathRules): Sandbox => {
    const rulesFor = (agent?: AgentKind) =>
      resolveRules({ ...shared, ...(agent && agents.rules[agent]), ...area, ...more });
    const exceptions = pathsIn(area, 'read').filter((path) =>
      pathsIn(area, 'write').some((it) => isWithin(it, path)),
    );
    const writable = pathsIn({ ...area, ...more }, 'write');
    return {
      writable: writable.filter((path) => !writable.some((it) => it !== path && isWithin(it, path))),
      wrap(argv, agent) {
        if (agent === 'other' && !kind.nests && hasOwnSandbox(argv.join(' '))) return argv;
        const rules = rulesFor(agent);
        return [
          ...confinement.prefix(rules),
          ...withVariables({ ...tools.env, ...(agent && agents.env) }, rules),
          ...argv,
        ];
      },
      movedTo: (rules) => around({ ...rulesOf('read', Object.keys(area)), ...rules }),
      refusalIn: (output) => findRefusal(output, rulesFor(), kind.writeError),
      guard: (action) => (kind.hasExceptions ? action() : withFilesKept(place, exceptions, action, tell)),
    };
  };
  return around(checkout.rules);
}

function pathsIn(rules: PathRules, access: Access): string[] {
  return Object.keys(rules).filter((path) => rules[path] === access);
}

/** The arguments that set a command's environment inside. With those, a program that is missing exits 127 as usual. */
function withVariables(env: Env, rules: Rule[]): string[] {
  const agent = attempt(() => realpathSync.native(process.env.SSH_AUTH_SOCK ?? '/'));
  // Most kernels' Landlock cannot hide a socket.
  const unset = [
    'DBUS_SESSION_BUS_ADDRESS',
    ...(agent && accessOf(rules, agent) === 'hidden' ? ['SSH_AUTH_SOCK'] : []),
  ];
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)}`);
  return [
    '/bin/sh',
    '-c',
    `unset ${unset.join(' ')}; export ${UNSIGNED} ${variables.join(' ')}; exec "$@"`,
    'sh',
  ];
}

/** Those of runs that were killed are removed. */
function makeScratch(home: string): string {
  const folder = join(home, SANDBOXES_FOLDER);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of listIfPresent(folder).filter((it) => !isRunning(Number.parseInt(it, 10))))
    rmSync(join(folder, name), { recursive: true, force: true });
  return mkdtempSync(join(realpathSync.native(folder), `${process.pid}-`));
}
