import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { decodeText } from '../base/encoding.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { askGit, unlessGitFails } from '../system/git.ts';
import { findLeaks, isOrdinary } from '../system/leaks.ts';
import { isRepository, listIgnored } from '../system/project-files.ts';
import { addProjectSecrets } from '../system/secrets.ts';

const ENV_FILE = /(^|\/)(\.env([.-][^/]+)?|[^/]+\.env|\.envrc|\.dev\.vars)$/;
const SECRET_NAME =
  /SECRET|TOKEN|PASS|PWD|CREDENTIAL|PRIVATE|WEBHOOK|(^|_)(API)?(KEY|AUTH|SALT|DSN|PAT|PW)(_|$)/i;
/** These say where a secret is, or how it is used. */
const PUBLIC_NAME =
  /PUBLIC|PUBLISHABLE|_(PATH|FILE|DIR|HOST|DOMAIN|USER(NAME)?|NAME|TYPE|MODE|ALGORITHM|HEADER|PROVIDER|TTL|EXPIR\w+)$/i;
const RANDOM = /^(?=.*\d)(?=.*[a-z].*[A-Z]|.*[A-Z].*[a-z]|[\da-f]{32})[\w+=][\w+/=-]{23,}$/;
const PLAIN_ADDRESS = /^(\w+:\/\/[\w.:-]+|\.{0,2})(\/[a-z_.-]*\d?)*$/;

/** Has the secret values in the project's ignored `.env` files kept out of all that is published. */
export async function loadProjectSecrets(project: string): Promise<void> {
  const root = (await unlessGitFails(askGit(project, ['rev-parse', '--show-toplevel']))) ?? project;
  const ignored = isRepository(root)
    ? ((await unlessGitFails(listIgnored(root))) ?? [])
    : listIfPresent(root);
  for (const path of ignored.filter((it) => ENV_FILE.test(it))) {
    const isFile = attempt(() => statSync(join(root, path)).isFile());
    if (isFile) addProjectSecrets(secretsInEnv(decodeText(attempt(() => readFileSync(join(root, path))))));
  }
}

/** By its name or by its looks. Of an address, that is its password. */
export function secretsInEnv(text: string): [value: string, name: string][] {
  return Object.entries(parse(text)).flatMap(([name, value]) => {
    const inside = findLeaks(value).map((leak) => leak.value.trim().split('\n')[0] ?? '');
    const isSecret = (SECRET_NAME.test(name) && !PLAIN_ADDRESS.test(value)) || RANDOM.test(value);
    const values = inside.length > 0 ? inside : isSecret ? [value] : [];
    return PUBLIC_NAME.test(name)
      ? []
      : values.flatMap((it): [string, string][] => (isOrdinary(it) ? [] : [[it, name]]));
  });
}
