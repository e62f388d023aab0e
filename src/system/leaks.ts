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

/** Each ends in the least length of its last part. */
const TOKENS: Record<string, RegExp[]> = {
  GITHUB_TOKEN: [/gh[pousr]_[A-Za-z\d]{36,}/, /github_pat_\w{60,}/],
  GITLAB_TOKEN: [/glpat-[\w.-]{20,}/],
  NPM_TOKEN: [/npm_[A-Za-z\d]{36,}/, /(?<=_authToken=)[\w-]{36,}/],
  PYPI_TOKEN: [/pypi-AgE[\w-]{50,}/],
  AWS_ACCESS_KEY: [/A[KS]IA[A-Z\d]{16}/],
  AWS_SECRET_KEY: [
    /(?<=(?:SECRET_ACCESS_KEY|secret_access_key|[sS]ecretAccessKey)["' ]{0,3}[=:]["' ]{0,3})[\w/+]{40}/,
  ],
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

/** A text that we have shortened may end in the middle of a token. */
const wholeOrCut = ({ source }: RegExp) => [source, source.replace(/\{\d+,?\}$/, '{4,}(?=…)')];

const SHAPES: [name: string, pattern: RegExp, isDoubtful?: boolean][] = [
  ...Object.entries(TOKENS).map(([name, patterns]): [string, RegExp] => [
    name,
    new RegExp(`(?<![A-Za-z\\d])(?:${patterns.flatMap(wholeOrCut).join('|')})`, 'g'),
  ]),
  [
    'PRIVATE_KEY',
    /(?<=-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:\s|\\[nr]){1,99}[A-Za-z\d+/]{40}[\w\s\\+/=]*/g,
  ],
  ['PASSWORD', /(?<=:\/\/[^\s:/@]{0,100}:)[^\s/"`]{1,200}(?=@|…)/g],
  ['PASSWORD', /(?<=[?&;](?:password|pwd)=)[^\s&;'"`]+/gi, true],
  [
    'TOKEN',
    /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}[\w.-]*|(?<=Authorization: (?:Bearer|Basic|token) )[\w.+/=-]{16,}/g,
    true,
  ],
];

const PLACEHOLDER = /^[$%<{[*]|EXAMPLE|x{8}|X{8}/;
const ORDINARY =
  /^(true|false|null|none|localhost|[\d.:]{1,8}|127\.0\.0\.1|(my|test|dev)?[-_]?(pass(word|wd)?|secret|pw|token|key)\d{0,3}|postgres|mysql|redis|guest|root|admin|user|test(ing)?|example|default|development|production|(en|dis)abled|change[-_]?(me|it|this)|your[-_ ].*)$/i;
/** What follows a password in the address of a service for development. */
const LOCAL_HOST =
  /^@([\w-]+|127\.[\d.]+|0\.0\.0\.0|[\w.-]*\b(example\.\w+|test|local|localhost|invalid))(?![\w.-])/;
/** Less of a value than this, before the "…" of a shortened text, gives nothing away. */
const SHORTEST_START = 6;

/** Such as "true" or "localhost": a value that any text may hold by chance. */
export function isOrdinary(value: string): boolean {
  return value.length < SHORTEST_START || ORDINARY.test(value) || PLACEHOLDER.test(value);
}

/** In the order of the text. Of two that overlap, only the first. */
export function findLeaks(text: string): Leak[] {
  let end = 0;
  return [...knownIn(text), ...shapesIn(text)]
    .sort((one, other) => one.index - other.index || other.value.length - one.value.length)
    .filter(({ index, value }) => {
      const isApart = index >= end;
      if (isApart) end = index + value.length;
      return isApart;
    });
}

/** Plain text, with each secret's name in its place. */
export function publishable(given: string): string {
  const text = plainText(given);
  let [result, end] = ['', 0];
  for (const { name, value, index } of findLeaks(text)) {
    result += `${text.slice(end, index)}[${name}]`;
    end = index + value.length;
  }
  return result + text.slice(end);
}

function knownIn(text: string): Leak[] {
  const leaks: Leak[] = [];
  for (const [secret, name] of knownSecrets()) {
    const start = secret.slice(0, SHORTEST_START);
    for (let index = text.indexOf(start); index !== -1; index = text.indexOf(start, index + 1)) {
      const there = text.slice(index, index + secret.length);
      const value = there.includes('…') ? there.slice(0, there.indexOf('…')) : secret;
      if (there.startsWith(value) && secret.startsWith(value))
        leaks.push({ name, value, index, certainty: 'known' });
    }
  }
  return leaks;
}

function shapesIn(text: string): Leak[] {
  return SHAPES.flatMap(([name, pattern, isDoubtful]) =>
    [...text.matchAll(pattern)].flatMap(({ 0: value, index }): Leak[] => {
      const after = text.slice(index + value.length, index + value.length + 100);
      const isForTests =
        name === 'PASSWORD' && (isOrdinary(value) || LOCAL_HOST.test(after) || after[0] === '…');
      return PLACEHOLDER.test(value)
        ? []
        : [{ name, value, index, certainty: isDoubtful || isForTests ? 'doubtful' : 'shape' }];
    }),
  );
}
