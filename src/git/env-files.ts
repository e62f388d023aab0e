import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { decodeText } from '../base/encoding.ts';
import { attempt, listIfPresent } from '../system/files.ts';
import { askGit, unlessGitFails } from '../system/git.ts';
import { distinctPart, isOrdinary, shapesIn } from '../system/leaks.ts';
import { isRepository, listIgnored, walk } from '../system/project-files.ts';
import { addProjectSecrets, type NamedSecret } from '../system/secrets.ts';
import { heldBy } from './secret-scan.ts';

const ENV_FILE = /(^|\/)(\.env([.-][^/]+)?|[^/]+\.env|\.envrc|\.dev\.vars|\.envs\/.*)$/;
/** An ignored folder with more files holds packages or data. */
const MOST_FILES = 200;

/** The word that says what a variable is comes last, or before one such as `_PROD`. */
const lastWord = (words: string) =>
  new RegExp(`(${words})(_(BASE|PROD|PRODUCTION|LIVE|STAGING|DEV|TEST|V?\\d+))?$`, 'i');
const PASSWORD_NAME = lastWord('SECRETS?|PASS(WORD|WD|PHRASE)|(^|_)(PASS|PWD|PW)');
const KEY_NAME = lastWord('TOKENS?|(^|_|API)(KEYS?|AUTH|SALT|PAT|CREDENTIALS)');
const PUBLIC_NAME = /PUBLIC|PUBLISHABLE|(^|_)(ID|SHA|COMMIT|ADDRESS|PATH|FILE)$/i;

const PLAIN_WORD = /^[A-Za-z]+([-_ .][A-Za-z]+)*$/;
const ADDRESS_OR_FILE = /^\w+:\/\/|^[.~]*\/[a-z_./-]*$|\.(json|pem|key|p12|txt|ya?ml)$/;
const RANDOM = /(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z]|[\da-f]{32})(?=[A-Z\d]*[a-z])[A-Za-z\d]{20,}/g;

/** Has the secret values in the project's ignored `.env` files kept out of all that is published. */
export async function loadProjectSecrets(project: string): Promise<void> {
  const root = (await unlessGitFails(askGit(project, ['rev-parse', '--show-toplevel']))) ?? project;
  const ignored = isRepository(root)
    ? ((await unlessGitFails(listIgnored(root))) ?? [])
    : listIfPresent(root);
  const files = ignored.flatMap((path) =>
    /(?<!node_modules|__pycache__)\/$/.test(path) ? (walk(root, [path], MOST_FILES) ?? []) : path,
  );
  const secrets = files
    .filter((path) => ENV_FILE.test(path) && attempt(() => statSync(join(root, path)).isFile()))
    .flatMap((path) => secretsInEnv(decodeText(attempt(() => readFileSync(join(root, path))))));
  // A password for development is often the project's own name.
  const words = secrets.flatMap(([value]) => (PLAIN_WORD.test(value) ? value : []));
  const ordinary = (await unlessGitFails(heldBy(root, 'HEAD', words))) ?? new Set();
  addProjectSecrets(secrets.filter(([value]) => !ordinary.has(value)));
}

export function secretsInEnv(text: string): NamedSecret[] {
  // Some programs take a # within a value for a comment, and others do not.
  const quoted = text.replace(/^(\s*(?:export\s+)?\w+=)([^\s'"`#]+#[^\s`]*)/gm, '$1`$2`');
  return [...new Set([text, quoted])]
    .flatMap((version) => Object.entries(parse(version)))
    .flatMap(([name, value]) =>
      PUBLIC_NAME.test(name) ? [] : secretParts(name, value).map((part): NamedSecret => [part, name]),
    )
    .filter(([value]) => !isOrdinary(value));
}

/** The whole value if its name says that it is secret. Otherwise the parts that have a secret's shape, such as a URL's password, or look random. */
function secretParts(name: string, value: string): string[] {
  const shaped = shapesIn(value).map(distinctPart);
  const isNamed = PASSWORD_NAME.test(name) || (KEY_NAME.test(name) && !PLAIN_WORD.test(value));
  if (isNamed && !ADDRESS_OR_FILE.test(value) && !value.includes('-----')) return [value];
  return shaped.length > 0 ? shaped : value.includes('-----') ? [] : (value.match(RANDOM) ?? []);
}
