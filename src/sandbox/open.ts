import { mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../base/text.ts';
import type { Place } from '../store/place.ts';
import type { Access, PathRules, Sandbox } from '../system/executor/sandbox.ts';
import { attempt, listIfPresent, removeTree } from '../system/files.ts';
import { isWithin, userHome } from '../system/folders.ts';
import type { Env } from '../system/git.ts';
import { isRunning } from '../system/process.ts';
import { realPath } from '../system/spelling.ts';
import { agentAccess, hasOwnSandbox, hiddenLogins } from './agents.ts';
import { checkoutRules, withFilesKept } from './checkout.ts';
import { chooseKind, type WorkingKind } from './choose.ts';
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
  /** `exposed` are folders that should be hidden, and that this kind cannot hide. */
  { kind: SandboxKind; sandbox: Sandbox; exposed: string[] } | { kind?: undefined; problem: string };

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
    return await action(await aroundCheckout(request, choice, scratch));
  } finally {
    await choice.confinement.close?.();
    removeTree(scratch);
  }
}

async function aroundCheckout(
  { place, more, tell }: SandboxRequest,
  { kind, confinement }: WorkingKind,
  scratch: string,
): Promise<OpenSandbox> {
  const checkout = await checkoutRules(place.project);
  const tools = await prepareTools(checkout.root, join(scratch, 'tmp'));
  const shared: PathRules = {
    ...tools.rules,
    ...usualRules(place.home),
    ...hiddenLogins(),
    [join(scratch, 'kimi')]: 'read',
  };

  const around = (area: PathRules): Sandbox => {
    const places = pathsIn(area, 'write');
    const isInPlace = (path: string) => places.some((it) => isWithin(it, path));
    // A repository of dotfiles holds what links in the home lead to. Hidden, it would seem deleted to git.
    const isLinkedIn = (path: string) => !isInPlace(path) && isInPlace(attempt(() => realPath(path)) ?? path);
    const rulesWith = (own: PathRules = {}) => {
      const usual = Object.entries({ ...shared, ...own }).filter(
        ([path]) => path === place.home || !isLinkedIn(path),
      );
      return resolveRules({ ...Object.fromEntries(usual), ...area, ...more });
    };
    const exceptions = pathsIn(area, 'read').filter((path) => isInPlace(path) && more[path] !== 'write');
    const writable = [...places, ...pathsIn(more, 'write')];
    return {
      writable: writable.filter((path) => !writable.some((it) => it !== path && isWithin(it, path))),
      wrap(argv, isAgent) {
        if (isAgent && !kind.nests && hasOwnSandbox(argv.at(-1) ?? '')) return argv;
        const own = isAgent ? agentAccess(argv, place.project, scratch) : undefined;
        const rules = rulesWith(own?.rules);
        return [
          ...confinement.prefix(rules),
          ...withVariables({ ...tools.env, ...own?.env }, rules),
          ...argv,
        ];
      },
      movedTo: (rules) => around({ ...rulesOf('read', Object.keys(area)), ...rules }),
      refusalIn: (output) => findRefusal(output, rulesWith(), kind.writeError, places[0]),
      guard: (action) => (kind.hasExceptions ? action() : withFilesKept(place, exceptions, action, tell)),
    };
  };
  const exposed = kind.hasExceptions
    ? []
    : hiddenInWritable(resolveRules({ ...shared, ...checkout.rules, ...more }), place.home);
  return { kind, sandbox: around(checkout.rules), exposed };
}

function hiddenInWritable(rules: Rule[], ours: string): string[] {
  const isInWritable = (path: string) =>
    rules.some(([above, access]) => access === 'write' && isWithin(above, path));
  return rules.flatMap(([path, access]) =>
    access === 'hidden' && isInWritable(path) && (path === ours || isWithin(userHome(), path)) ? path : [],
  );
}

function pathsIn(rules: PathRules, access: Access): string[] {
  return Object.keys(rules).filter((path) => rules[path] === access);
}

/** The arguments that set a command's environment inside. With those, a program that is missing exits 127 as usual. */
function withVariables(env: Env, rules: Rule[]): string[] {
  const agent = attempt(() => realPath(process.env.SSH_AUTH_SOCK ?? '/'));
  // Most kernels' Landlock cannot hide a socket.
  const unset = [
    'DBUS_SESSION_BUS_ADDRESS',
    'TMUX',
    'STY',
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
    removeTree(join(folder, name));
  return mkdtempSync(join(realPath(folder), `${process.pid}-`));
}
