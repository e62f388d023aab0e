import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { dirname } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { onTestFinished, vi } from 'vitest';
import { placeOf } from '../../src/store/place.ts';
import { createSandbox } from './sandbox.ts';

// Stryker runs tests in threads, where Node would find the real home whatever HOME is set to.
if (!isMainThread) {
  os.homedir = () => process.env.HOME;
  syncBuiltinESMExports();
}

/** A project with `files`, for calling the source directly. This process gets its home. */
export function project(files = {}) {
  const box = createSandbox();
  for (const [name, value] of Object.entries({ ...box.env, OMK_RALPH_HOME: box.ralphHome }))
    vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    return box.dispose();
  });

  /** Writes each file, and removes those that are null. */
  const edit = (changes) => {
    for (const [path, content] of Object.entries(changes)) {
      if (content === null) rmSync(box.path(path), { recursive: true });
      else box.write(path, content);
    }
  };
  edit(files);
  return {
    ...box,
    edit,
    place: placeOf(box.project, box.ralphHome),
    link(path, target) {
      mkdirSync(dirname(box.path(path)), { recursive: true });
      symlinkSync(target, box.path(path));
    },
    commit() {
      for (const args of [
        ['init', '-q', '--template='],
        ['add', '.'],
        ['commit', '-qm', 'Work'],
      ])
        box.git(...args);
    },
  };
}

export const allowance = (timeMs = 60_000, signal = new AbortController().signal) => ({ timeMs, signal });

export const loopWith = (options, more) => ({ id: 'loop', options, state: { status: 'active' }, ...more });

/** What a runner has reported. Counts that are not given follow from the names. */
export function results({ passing = [], failing = [], skipping = [], ...more } = {}) {
  const counts = { ran: passing.length + failing.length, failed: failing.length, skipped: skipping.length };
  const rest = { wholes: [], broken: [], failedIn: [], suites: 1, isCutShort: false };
  return { ...counts, passing, failing, skipping, ...rest, ...more };
}

/** A project's files, in memory. */
export const version = (files) => ({ paths: Object.keys(files), read: (path) => files[path] ?? '' });

export const scripts = (fields, path = 'package.json') => ({ [path]: JSON.stringify({ scripts: fields }) });

/** For the rest of the test. */
export function onPlatform(name) {
  const spy = vi.spyOn(process, 'platform', 'get').mockReturnValue(name);
  onTestFinished(() => spy.mockRestore());
}
