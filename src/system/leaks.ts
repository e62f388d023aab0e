// The one rule for what is a secret in anything that is committed, pushed or posted.

import { plainText } from '../base/text.ts';
import { knownSecrets } from './secrets.ts';

export interface Leak {
  /** Its kind or its variable, which is all that is ever shown of it. */
  name: string;
  value: string;
  index: number;
  /** `known` is a value of the user's. A `doubtful` one is as often a test's, so it is redacted but refuses no commit. */
  certainty: 'known' | 'shape' | 'doubtful';
}

/** Each pattern must end in a quantifier such as `{20,}`, which `wholeOrCut` rewrites. */
const TOKENS: Record<string, RegExp[]> = {
  GITHUB_TOKEN: [/gh[pousr]_[A-Za-z\d]{36,}/, /github_pat_\w{60,}/],
  GITLAB_TOKEN: [/glpat-[\w.-]{20,}/],
  NPM_TOKEN: [/npm_[A-Za-z\d]{36,}/, /(?<=_authToken=)[\w-]{36,}/],
  PYPI_TOKEN: [/pypi-AgE[\w-]{50,}/],
  AWS_ACCESS_KEY: [/A[KS]IA[A-Z\d]{16}/],
  GOOGLE_API_KEY: [/AIza[\w-]{35}/],
  SLACK_TOKEN: [/(?:xox[abeprs]|xapp)-\d+-[\w-]{20,}/],
  WEBHOOK: [
    /hooks\.slack\.com\/services\/T\w+\/B\w+\/\w{20,}/,
    /discord(?:app)?\.com\/api\/webhooks\/\d+\/[\w-]{50,}/,
  ],
  STRIPE_KEY: [/[sr]k_live_[A-Za-z\d]{20,}/],
  API_KEY: [
    /sk-(?=[\w-]{0,50}[A-Z])[\w-]{32,}/,
    /hf_[A-Za-z]{34}/,
    /lin_api_\w{32,}/,
    /shp(?:at|ca|pa|ss)_\w{32,}/,
  ],
  ATLASSIAN_TOKEN: [/AT[AC]TT3[\w=-]{60,}/],
  SENDGRID_KEY: [/SG\.[\w-]{20,24}\.[\w-]{40,}/],
  ONEPASSWORD_TOKEN: [/ops_ey[\w+/=-]{100,}/],
};

/** A text that we have shortened may end in the middle of a token. Every length has a bound, for the sake of the stack. */
const wholeOrCut = ({ source }: RegExp) => [
  source.replace(/,\}$/, ',999}'),
  source.replace(/\{\d+,?\}$/, '{4,99}(?=…)'),
];
/** No letter stands before a token, but for that of an escape. */
const TOKEN_START = String.raw`(?:(?<![A-Za-z\d])|(?<=\\[nrt]|%[\dA-F]{2}))`;
/** Between the lines of a key may stand headers, quotes, or the marks of a comment or a diff. */
const KEY_GAP = '(?:(?!-----END)[^]){1,120}?';
const KEY_BODY = String.raw`${KEY_GAP}[A-Za-z\d+/]{60,9999}(?:${KEY_GAP}[A-Za-z\d+/]{40,9999}){0,200}(?:${KEY_GAP}(?=-----END))?`;

const SHAPES: [name: string, pattern: RegExp, isDoubtful?: boolean][] = [
  ...Object.entries(TOKENS).map(([name, patterns]): [string, RegExp] => [
    name,
    new RegExp(`${TOKEN_START}(?:${patterns.flatMap(wholeOrCut).join('|')})`, 'g'),
  ]),
  ['AWS_SECRET_KEY', /(?<=secret_?access_?key["' \t]{0,30}(?:=>?|:)["' \t]{0,30})[\w/+]{40}(?![\w/+])/gi],
  ['PRIVATE_KEY', new RegExp(`(?<=-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)${KEY_BODY}`, 'g')],
  // What begins like a port and a path is no password.
  ['PASSWORD', /(?<=:\/\/[^\s:/[]{0,100}:)(?!\d+[/?#,])[^\s"`]{1,200}?(?=@[^@\s/]{0,200}(?![^\s/])|…)/g],
  ['PASSWORD', /(?<=[?&;](?:password|pwd|accountkey)=)[^\s&;'"`<)]{1,200}/gi, true],
  ['TOKEN', /(?<![\w-])eyJ[\w-]{10,999}\.eyJ[\w.-]{10,9999}|(?<=:\/\/)(?=\w{0,30}\d)\w{32,99}(?=@)/g, true],
  ['TOKEN', /(?<=Authorization: (?:Bearer|Basic|token) )[\w.+/=-]{16,999}/g, true],
];

const PLACEHOLDER =
  /[$#{]\{|\$\(|EXAMPLE|x{8}|X{8}|^(\$[A-Z_]+\d*|\$[a-z_]+|\{.*\}|<.*>|\[.*\]|%(\(\w+\))?[a-z]|%\w+%|\*+)$/;
const ORDINARY =
  /^(true|false|null|none|localhost|123456\d*|127\.0\.0\.1|(my|test|dev)?[-_]?(pass(word|wd)?|secret|pw|token|key)\d{0,3}|postgres|mysql|redis|guest|root|admin|user|test(ing)?|example|default|development|production|(en|dis)abled|change[-_]?(me|it|this)|your[-_ ].*)$/i;
/** What follows a password in the address of a service for development. */
const LOCAL_HOST =
  /^@([\w-]+|127\.[\d.]+|0\.0\.0\.0|[\w.-]*\b(example\.\w+|test|local|localhost|invalid))(?![\w.-])/;
/** Less of a value than this, before the "…" of a shortened text, gives nothing away. */
const SHORTEST_START = 6;

/** Such as "true" or "localhost": a value that any text may hold by chance. */
export function isOrdinary(value: string): boolean {
  return value.length < SHORTEST_START || ORDINARY.test(value) || PLACEHOLDER.test(value);
}

/** In the order of the text. They may overlap, and then one that is known comes first. */
export function findLeaks(text: string): Leak[] {
  return [...knownIn(text), ...shapesIn(text)].sort((one, other) => one.index - other.index);
}

/** Plain text, with each secret's name in its place. */
export function publishable(given: string): string {
  const text = plainText(given);
  let [result, end] = ['', 0];
  for (const { name, value, index } of findLeaks(text)) {
    if (index >= end) result += `${text.slice(end, index)}[${name}]`;
    end = Math.max(end, index + value.length);
  }
  return result + text.slice(end);
}

/** What a secret is known by in another text. The first lines of many private keys are the same, so that is the last. */
export function distinctPart({ name, value }: Leak): string {
  return (
    (name === 'PRIVATE_KEY' &&
      value
        .match(/[A-Za-z\d+/]{40,}/g)
        ?.at(-1)
        ?.slice(1)) ||
    value
  );
}

function knownIn(text: string): Leak[] {
  const leaks: Leak[] = [];
  for (const [secret, name] of knownSecrets()) {
    const start = secret.slice(0, SHORTEST_START);
    for (let index = text.indexOf(start); index !== -1; index = text.indexOf(start, index + 1)) {
      const there = text.slice(index, index + secret.length);
      const value = there.includes('…') ? there.slice(0, there.indexOf('…')) : secret;
      const isInWord =
        /^[a-z]+$/i.test(secret) &&
        /[a-z]/i.test(text.charAt(index - 1) + text.charAt(index + secret.length));
      if (there.startsWith(value) && secret.startsWith(value) && !isInWord)
        leaks.push({ name, value, index, certainty: 'known' });
    }
  }
  return leaks;
}

export function shapesIn(text: string): Leak[] {
  return SHAPES.flatMap(([name, pattern, isDoubtful]) =>
    [...text.matchAll(pattern)].flatMap(({ 0: value, index }): Leak[] => {
      const after = text.slice(index + value.length, index + value.length + 100);
      const isForTests =
        name === 'PASSWORD' &&
        (isOrdinary(value) || LOCAL_HOST.test(after) || after[0] === '…' || value.includes('/'));
      return name !== 'PRIVATE_KEY' && PLACEHOLDER.test(value)
        ? []
        : [{ name, value, index, certainty: isDoubtful || isForTests ? 'doubtful' : 'shape' }];
    }),
  );
}
