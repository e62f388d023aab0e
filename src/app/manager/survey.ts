import { lstatSync, mkdtempSync, readFileSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeText } from '../../base/encoding.ts';
import { RalphError, UsageError } from '../../base/error.ts';
import { labelled, listSome, plural } from '../../base/text.ts';
import { LARGEST_BYTES, secretsIn } from '../../git/secret-scan.ts';
import { detectChecks } from '../../proof/detect.ts';
import { attempt, removeTree } from '../../system/files.ts';
import { runGit, splitNul } from '../../system/git.ts';
import { walk } from '../../system/project-files.ts';
import { languageOf } from './languages.ts';

const READ_COMMITS = 500;
const SHOWN = 10;
const SHOWN_SECRETS = 50;
const GIT_URL = /^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/;
/** A repository's own configuration could otherwise have git start a program. */
const INERT = ['log.showSignature=false', 'protocol.allow=never'];

interface Survey {
  files: number;
  bytes: number;
  languages: { name: string; files: number; lines: number; bytes: number }[];
  /** Those that `init` would choose. */
  checks: string[];
  most_changed: { path: string; commits: number }[];
  /** Where they are, and never what. */
  secrets: string[];
  /** Too large to read, or unreadable. */
  unscanned: string[];
}

/** Describes a folder or a git URL. It runs nothing from there. */
export async function survey(source: string, signal?: AbortSignal): Promise<Survey> {
  if (attempt(() => statSync(source))?.isDirectory()) return surveyFolder(source, signal);
  if (!GIT_URL.test(source)) throw new UsageError(`${source} is neither a folder nor a git URL. Check it.`);
  const folder = mkdtempSync(join(tmpdir(), 'omk-ralph-survey-'));
  try {
    // As plain files, links cannot lead out of the clone.
    const clone = ['clone', '--quiet', `--depth=${READ_COMMITS}`, '--config=core.symlinks=false'];
    const env = { GIT_TERMINAL_PROMPT: '0', GIT_LFS_SKIP_SMUDGE: '1' };
    const result = await runGit(folder, [...clone, '--', source, '.'], { env, signal });
    if (result.kind === 'ok') return await surveyFolder(folder, signal);
    const said = result.said.replace(/(?<=:\/\/)[^/@\s]+@/g, '');
    throw new RalphError(`The repository could not be cloned: ${said} Check the URL and your access.`);
  } finally {
    removeTree(folder);
  }
}

async function surveyFolder(folder: string, signal?: AbortSignal): Promise<Survey> {
  const list = async (...args: string[]) => {
    const result = await runGit(folder, [...INERT.flatMap((it) => ['-c', it]), ...args], { signal });
    return result.kind === 'ok' && result.stdout ? splitNul(result.stdout) : undefined;
  };
  const paths =
    (await list('ls-files', '-z', '--cached', '--others', '--exclude-standard')) ?? walk(folder, ['.']);
  if (!paths)
    throw new UsageError(`${folder} is in no git repository, and has too many files. Name a smaller folder.`);

  const found = { files: 0, bytes: 0, secrets: [] as string[], unscanned: [] as string[] };
  const languages = new Map<string, Survey['languages'][number]>();
  for (const path of new Set(paths)) {
    const stats = attempt(() => lstatSync(join(folder, path)));
    if (!stats?.isFile()) continue;
    found.files++;
    found.bytes += stats.size;
    const content = stats.size > LARGEST_BYTES ? undefined : attempt(() => readFileSync(join(folder, path)));
    if (!content) found.unscanned.push(path);
    const text = decodeText(content);
    if (text === '' || text.includes('\0')) continue;
    const name = languageOf(extname(path));
    const { files = 0, lines = 0, bytes = 0 } = languages.get(name) ?? {};
    const count = text.split('\n').length - Number(text.endsWith('\n'));
    languages.set(name, { name, files: files + 1, lines: lines + count, bytes: bytes + stats.size });
    found.secrets.push(...secretsIn(path, text).map(({ place }) => place));
    // The scan itself never waits, so Ctrl-C would not be heard.
    await nextTurn(undefined, { signal });
  }

  const log = [
    'log',
    '-z',
    `-${READ_COMMITS}`,
    '--format=',
    '--name-only',
    '--no-renames',
    '--relative',
    '--',
    '.',
  ];
  const commits = new Map(paths.map((path) => [path, 0]));
  for (const path of (await list(...log)) ?? [])
    if (commits.has(path)) commits.set(path, (commits.get(path) ?? 0) + 1);
  return {
    ...found,
    languages: [...languages.values()].sort((a, b) => b.lines - a.lines),
    checks: detectChecks(folder),
    most_changed: [...commits]
      .filter(([, count]) => count > 0)
      .sort((a, b) => b[1] - a[1])
      .slice(0, SHOWN)
      .map(([path, count]) => ({ path, commits: count })),
  };
}

export function surveyText({
  files,
  bytes,
  languages,
  checks,
  most_changed,
  secrets,
  unscanned,
}: Survey): string {
  const more = secrets.length > SHOWN_SECRETS ? [`and ${secrets.length - SHOWN_SECRETS} more`] : [];
  return labelled([
    ['Size', [`${plural(files, 'file')}, ${Math.ceil(bytes / 1000).toLocaleString('en')} kB`]],
    [
      'Languages',
      languages
        .slice(0, SHOWN)
        .map((it) => `${it.name}: ${plural(it.files, 'file')}, ${plural(it.lines, 'line')}`),
    ],
    ['Checks', checks.length > 0 ? checks : ['none were found']],
    ['Changed', most_changed.map(({ path, commits }) => `${path}: ${plural(commits, 'commit')}`)],
    ['Secrets', secrets.length > 0 ? [...secrets.slice(0, SHOWN_SECRETS), ...more] : ['none were found']],
    ['Unscanned', unscanned.length > 0 ? [listSome(unscanned, SHOWN)] : []],
  ]).join('\n');
}
