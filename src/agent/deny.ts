/** `git push`, with git's own options before it, and what follows up to the end of that command. */
const PUSH = String.raw`\bgit(?:\.exe)?["']?(?:\s+(?:-[Cc]\s+\S+|--\S+))*\s+push\b`;
const WITHIN = '[^;&|\\n]*';

export const DEFAULT_DENY = [
  String.raw`${PUSH}${WITHIN}\s["']?(?:--force|--mirror|-[a-zA-Z]*f|\+\S)`,
  String.raw`${PUSH}${WITHIN}(?:[\s:"'](?:refs/heads/)?(?:main|master)(?![\w./:-])|\s--all\b)`,
];

const BARE_PUSH = new RegExp(
  String.raw`${PUSH}(?: +-\S+)*(?: +[\w.-]+)?(?: +HEAD)?(?: +-\S+)*(?= *(?:$|[;&|)\n]|\d?>))`,
  'g',
);

/** The first pattern that refuses a command. A push that names no branch is matched with the current one. */
export async function deniedBy(command: string, patterns: string[], currentBranch: () => Promise<string>) {
  const joined = command.replace(/\\\r?\n/g, ' ');
  const branch = joined.match(BARE_PUSH) ? await currentBranch() : '';
  const spelledOut = joined.replace(BARE_PUSH, (push) => `${push} ${branch}`);
  return patterns.find((pattern) => [joined, spelledOut].some((text) => new RegExp(pattern).test(text)));
}
