import type { Options } from '../loop/options.ts';
import { digestOf } from '../system/file-digests.ts';
import type { Place } from './place.ts';
import { partOf } from './side-file.ts';

// A cloned repository's settings hold anyone's commands, and a hook runs without Kimi's approval.

const trustFile = (place: Place) => partOf<{ version: 1; digest: string }>(place, 'notes', 'trust');

/** Lets loops that the user did not start run these settings' commands, for as long as they stay the same. */
export function trustCommands(place: Place, settings: Options): void {
  trustFile(place).save({ version: 1, digest: commandsDigest(settings) });
}

export function isTrusted(place: Place, settings: Options): boolean {
  return trustFile(place).load()?.digest === commandsDigest(settings);
}

function commandsDigest({ verify, setup, after }: Options): string {
  return digestOf([verify, setup, after]);
}

const pathsFile = (place: Place) => partOf<string>(place, 'notes', 'sandbox-trust');

/** Only `omk-ralph trust` does this. To start a run is no consent to a wider sandbox. */
export function trustSandbox(place: Place, sandbox: Options['sandbox']): void {
  pathsFile(place).save(digestOf([sandbox]));
}

export function isSandboxTrusted(place: Place, sandbox: Options['sandbox']): boolean {
  return pathsFile(place).load() === digestOf([sandbox]);
}
