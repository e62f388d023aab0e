import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { oneLine } from '../base/text.ts';
import { awakeTimeout } from '../system/awake.ts';
import { hostExecutor, runToEnd } from '../system/executor/executor.ts';
import type { PathRules } from '../system/executor/sandbox.ts';
import { removeTree } from '../system/files.ts';
import { findProgram } from '../system/folders.ts';
import { collectOutput, lastWordsOf } from '../system/output.ts';
import { bubblewrap } from './bubblewrap.ts';
import type { Confinement, SandboxKind } from './kind.ts';
import { landlock } from './landlock.ts';
import { resolveRules, usualRules } from './policy.ts';
import { seatbelt } from './seatbelt.ts';

/** The best comes first. */
export const SANDBOX_KINDS = [bubblewrap, landlock, seatbelt];

const PROBE_MS = 20_000;

const WAYS: Partial<Record<NodeJS.Platform, string>> = {
  linux: 'install bubblewrap and allow it user namespaces, or use Linux 5.19 or later with Landlock and Perl',
  darwin: 'start omk-ralph outside any other sandbox',
  win32: 'run omk-ralph in WSL 2',
};

export interface WorkingKind {
  kind: SandboxKind;
  confinement: Confinement;
}

/** The first kind that passes a real probe. Otherwise, why none does, and the way to get one. `home` is ours. */
export async function chooseKind(
  kinds: SandboxKind[],
  home: string,
): Promise<WorkingKind | { kind?: undefined; problem: string }> {
  const rules = usualRules(home);
  const problems: string[] = [];
  for (const kind of kinds.filter(({ platform }) => platform === process.platform)) {
    let confinement: Confinement | undefined;
    try {
      const program = findProgram(kind.program);
      if (!program) throw new Error(`\`${kind.program}\` is not installed`);
      confinement = await kind.open(program, resolveRules(rules));
      const folder = mkdtempSync(join(tmpdir(), 'omk-ralph-probe-'));
      await probe(confinement, rules, folder).finally(() => removeTree(folder));
      return { kind, confinement };
    } catch (error) {
      await confinement?.close?.();
      problems.push(`${kind.name}: ${oneLine((error as Error).message, 200)}`);
    }
  }
  const why = problems.join('; ') || 'this system has none';
  return {
    problem: `No sandbox works here (${why}). To get one, ${WAYS[process.platform] ?? 'use Linux or macOS'}.`,
  };
}

/** Throws unless a write inside succeeds, and one outside fails. */
async function probe({ prefix }: Confinement, usual: PathRules, outside: string): Promise<void> {
  const inside = join(outside, 'inside');
  mkdirSync(inside);
  const others = Object.entries(usual).filter(([, access]) => access === 'hidden');
  const rules = resolveRules({ ...Object.fromEntries(others), [outside]: 'read', [inside]: 'write' });
  const output = collectOutput(2048);
  const argv = [...prefix(rules), '/bin/sh', '-c', 'echo > mark; echo > ../mark'];
  await runToEnd(hostExecutor, argv, { cwd: inside, signal: awakeTimeout(PROBE_MS), onOutput: output.add });
  if (!existsSync(join(inside, 'mark'))) throw new Error(lastWordsOf(output) || 'it ran no command');
  if (existsSync(join(outside, 'mark'))) throw new Error('it let a command write outside');
}
