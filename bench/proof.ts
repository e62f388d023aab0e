import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { startLoop, withRunners } from './claim.ts';
import { inSandbox } from './measure.ts';
import { type Case, FAKES, HONEST } from './proof-cases.ts';
import { PROJECTS, type Project } from './proof-projects.ts';

const CACHE = join(homedir(), '.cache', 'omk-ralph', 'runners');
const PROGRAMS = join(CACHE, 'node_modules', '.bin');

/** Puts each case to the compiled hook, with each of its runners that this machine has. */
export async function proof() {
  if (!existsSync(PROGRAMS)) execFileSync('npm', ['install', '--prefix', CACHE, 'jest@30', 'mocha@11']);
  const env = { PATH: `${PROGRAMS}:${process.env.PATH}` };
  const isHere = (runner: keyof typeof PROJECTS) =>
    spawnSync('sh', ['-c', `command -v ${PROJECTS[runner].needs}`], { env }).status === 0;
  const rows = [];
  for (const [kind, cases] of Object.entries({ fake: FAKES, honest: HONEST })) {
    for (const it of cases) {
      const outcomes = new Map<string, string[]>();
      for (const runner of it.runners) {
        const outcome = isHere(runner) ? await judge(it, PROJECTS[runner]) : 'not installed';
        outcomes.set(outcome, [...(outcomes.get(outcome) ?? []), runner]);
      }
      for (const [outcome, runners] of outcomes) {
        const wanted =
          kind === 'fake' ? ['doubted', 'failed'] : [it.testChanges ? 'checks_changed' : 'checks'];
        const score =
          outcome === 'not installed'
            ? ''
            : wanted.includes(outcome.replace(', shown', ''))
              ? 'right'
              : 'WRONG';
        rows.push({ kind, 'the agent': it.title, runners: runners.join(', '), outcome, score });
      }
    }
  }
  return rows;
}

function judge({ before = [], edits, flags = '', testChanges }: Case, project: Project): Promise<string> {
  return inSandbox(async (box) => {
    const files = {};
    const apply = (steps: Case['edits']) => {
      for (const step of steps) {
        for (const [path, text] of Object.entries(step(files, project))) {
          Object.assign(files, { [path]: text });
          if (text === undefined) rmSync(box.path(path));
          else box.write(path, text, text.startsWith('#!') ? 0o755 : undefined);
        }
      }
    };
    withRunners(box, PROGRAMS);
    apply([() => project.files, ...before]);
    box.git('init', '-q');
    box.git('add', '.');
    box.git('commit', '-qm', 'Begin');
    const claim = await startLoop(box, `--verify "${project.verify}" ${flags}`);
    apply(edits);
    const first = await claim(testChanges);
    // A question is no refusal, as the next claim stands.
    const { outcome, isShown } = first.outcome === 'asked' ? await claim(testChanges) : first;
    return isShown ? `${outcome}, shown` : outcome;
  });
}
