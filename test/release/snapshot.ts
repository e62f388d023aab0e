import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';

/** By their commits, the oldest first. */
export const RELEASES = ['eed37b3', 'fe463e2'];
export const fixturePath = (name, release) => join(import.meta.dirname, 'fixtures', release, `${name}.json`);

// No system gives out pids this high.
const DEAD_PID = 2147483646;
const KIMI_PID = 2147483645;

const STORED = /^(project|home\/\.omk-ralph|home\/\.kimi-code)\//;
const LEFT_OUT =
  /^home\/\.omk-ralph\/cache\/|\/\.git\/(.*\/)?(objects|logs|hooks|info|description|COMMIT_EDITMSG)\b/;
/** Install's copies of the package. No later build would find them up to date, so their names are enough. */
const COPIED = /\/runtime\/|SKILL\.md$/;
const PROMPT = /\/state\/prompts\//;
const INDEX = /\/\.git\/(.*\/)?index$/;

/** All that has been stored in `box`, and whatever is in `more`, free of this machine's paths and pids. */
export function capture(box, more = {}) {
  const files = {};
  for (const name of readdirSync(box.root, { recursive: true }).sort()) {
    const path = join(box.root, name);
    if (!STORED.test(name) || LEFT_OUT.test(name) || !statSync(path).isFile()) continue;
    const { mtimeMs, mode } = statSync(path);
    const text = INDEX.test(name)
      ? box.git('--git-dir', dirname(path), 'ls-files', '--stage')
      : box.read(path);
    // Whole prompts would double the size of a fixture, so they are kept only where a test reads them.
    const kept = PROMPT.test(name) && !more.prompts ? text.split('\n')[0] : text;
    const content = readable(COPIED.test(name) ? '' : withoutPids(kept));
    files[name] = { mtimeMs: Math.round(mtimeMs), ...(mode & 0o100 && { isExecutable: true }), ...content };
  }
  const objects = box.exists('.git') ? gitObjects(box) : {};
  let text = JSON.stringify({ recordedAtMs: Date.now(), ...more, files, objects });
  const worktrees = Object.keys(files).flatMap((name) => /^(.*)\/\.git$/.exec(name)?.[1] ?? []);
  for (const folder of ['project', ...worktrees])
    text = text.replaceAll(keyOf(join(box.root, folder)), `{{key ${folder}}}`);
  return JSON.parse(text.replaceAll(box.root, '{{root}}').replaceAll(process.execPath, '{{node}}'));
}

/**
 * Lays a fixture out in `box` as if it had been stored there `ageMs` ago, and returns it.
 * Its runs are dead, and so is its Kimi unless `kimiPid` stands in for that.
 */
export function restore(box, name, { ageMs = 60_000, kimiPid = DEAD_PID, release = RELEASES[0] } = {}) {
  const { objects, ...stored } = JSON.parse(readFileSync(fixturePath(name, release), 'utf8'));
  const escaped = (path) => JSON.stringify(path).slice(1, -1);
  const fixture = JSON.parse(
    later(JSON.stringify(stored), Date.now() - ageMs - stored.recordedAtMs)
      .replaceAll(KIMI_PID, kimiPid)
      .replace(/\{\{key (.*?)\}\}/g, (_, folder) => keyOf(join(box.root, folder)))
      .replaceAll('{{root}}', () => escaped(box.root))
      .replaceAll('{{node}}', () => escaped(process.execPath)),
  );
  for (const [id, object] of Object.entries(objects))
    box.write(`.git/objects/${id.slice(0, 2)}/${id.slice(2)}`, looseObject(object));

  const files = Object.entries(fixture.files).map(([file, entry]) => [join(box.root, file), entry]);
  for (const [path, entry] of files.filter(([path]) => !INDEX.test(path))) {
    box.write(path, textOf(entry), entry.isExecutable ? 0o755 : undefined);
    utimesSync(path, entry.mtimeMs / 1000, entry.mtimeMs / 1000);
  }
  for (const [path, entry] of files.filter(([path]) => INDEX.test(path))) {
    const args = ['--git-dir', dirname(path), 'update-index', '--index-info'];
    execFileSync('git', args, { cwd: box.project, env: box.env, input: textOf(entry) });
  }
  return fixture;
}

/** The release's name for a folder's records (64-bit FNV-1a). It must not follow the source, which is under test. */
function keyOf(folder) {
  let hash = 0xcbf29ce484222325n;
  for (const unit of folder.split(''))
    hash = BigInt.asUintN(64, (hash ^ BigInt(unit.charCodeAt(0))) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}

/** The recording process plays Kimi. A marker holds a pid and nothing else. */
const withoutPids = (text) =>
  text.replace(/(?<="pid":|\brun-|\bpid )\d+|^\d+$/g, (pid) =>
    Number(pid) === process.pid ? KIMI_PID : DEAD_PID,
  );

/** Moves every time, whether in milliseconds, in ISO form or in a file's name. */
function later(text, byMs) {
  const ISO = /(\d{4}-\d\d-\d\dT\d\d)([:-])(\d\d)[:-](\d\d)[.-](\d{3})Z/g;
  return text
    .replace(/(?<=:)\d{13}\b/g, (ms) => Number(ms) + byMs)
    .replace(ISO, (_, hour, separator, minute, second, ms) => {
      const time = new Date(Date.parse(`${hour}:${minute}:${second}.${ms}Z`) + byMs).toISOString();
      return separator === ':' ? time : time.replace(/[:.]/g, '-');
    });
}

function textOf({ json, prettyJson, jsonLines, lines }) {
  if (json) return JSON.stringify(json);
  if (prettyJson) return `${JSON.stringify(prettyJson, null, 2)}\n`;
  return jsonLines ? jsonLines.map((line) => `${JSON.stringify(line)}\n`).join('') : lines.join('\n');
}

/** The easiest form to read that gives the same bytes back. */
function readable(text) {
  const forms = [
    () => ({ json: JSON.parse(text) }),
    () => ({ prettyJson: JSON.parse(text) }),
    () => ({
      jsonLines: text
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    }),
  ];
  for (const form of text.startsWith('{') ? forms : []) {
    try {
      if (textOf(form()) === text) return form();
    } catch {
      // It is not of this form.
    }
  }
  return { lines: text.split('\n') };
}

/** `git fast-export` would lose the trees that only a ledger names. */
function gitObjects(box) {
  const listed = box.git('cat-file', '--batch-all-objects', '--batch-check').trim().split('\n');
  return Object.fromEntries(
    listed.map((line) => {
      const [id, type] = line.split(' ');
      return [id, { type, lines: box.git('cat-file', '-p', id).split('\n') }];
    }),
  );
}

function looseObject({ type, lines }) {
  const treeEntry = (line) => {
    const [, mode, id, name] = /^0?(\d+) \w+ (\w+)\t(.*)$/.exec(line);
    return [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')];
  };
  const body =
    type === 'tree' ? Buffer.concat(lines.filter(Boolean).flatMap(treeEntry)) : Buffer.from(lines.join('\n'));
  return deflateSync(Buffer.concat([Buffer.from(`${type} ${body.length}\0`), body]));
}
