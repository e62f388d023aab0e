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

const powersFile = (place: Place) => partOf<string>(place, 'notes', 'powers-trust');

/** The settings that widen the sandbox, or name the program that works in it. */
export function powersIn({ sandbox, acp, agent_command, review_acp, review_agent_command }: Options) {
  return { sandbox, acp, agent_command, review_acp, review_agent_command };
}

/** Only `omk-ralph trust` does this. To start a run is no consent to them. */
export function trustPowers(place: Place, settings: Options): void {
  powersFile(place).save(digestOf([powersIn(settings)]));
}

export function arePowersTrusted(place: Place, settings: Options): boolean {
  return powersFile(place).load() === digestOf([powersIn(settings)]);
}
