import { expect, test } from 'vitest';
import { clip } from '../../../src/base/text.ts';
import { secretsInEnv } from '../../../src/git/env-files.ts';
import { secretsIn } from '../../../src/git/secret-scan.ts';
import { publishable } from '../../../src/system/leaks.ts';
import { addProjectSecrets } from '../../../src/system/secrets.ts';

const random = (length) => 'k4aXcaT7fNP0'.repeat(20).slice(0, length);
const TOKEN = `ghp_${random(36)}`;
const KEY_MARK = ['-----BEGIN OPENSSH', 'PRIVATE KEY-----'].join(' ');
const places = (text) => secretsIn('a', text).map(({ place }) => place);

test.for([
  [TOKEN, 'GITHUB_TOKEN'],
  [`github_pat_${random(82)}`, 'GITHUB_TOKEN'],
  [`glpat-${random(20)}`, 'GITLAB_TOKEN'],
  [`npm_${random(36)}`, 'NPM_TOKEN'],
  [`AKIA${random(16).toUpperCase()}`, 'AWS_ACCESS_KEY'],
  [`AIza${random(35)}`, 'GOOGLE_API_KEY'],
  [`xoxb-1234-5678-${random(24)}`, 'SLACK_TOKEN'],
  [`hooks.slack.com/services/T01/B02/${random(24)}`, 'WEBHOOK'],
  [`sk_live_${random(24)}`, 'STRIPE_KEY'],
  [`sk-ant-api03-${random(90)}`, 'API_KEY'],
  [`sk-${random(48)}`, 'API_KEY'],
  [`ATATT3${random(180)}`, 'ATLASSIAN_TOKEN'],
])('token %# is redacted and refused, by its shape', ([token, name]) => {
  expect(publishable(`use "${token}" here`)).toBe(`use "[${name}]" here`);
  expect(places(`one\nkey=${token}\n`)).toEqual([`a, line 2 (${name})`]);
});

test('a private key is redacted whole, and its first line alone is none', () => {
  const key = `${KEY_MARK}\n${random(70)}\n${random(70)}\n-----END`;
  expect([publishable(key), places(key)]).toEqual([
    `${KEY_MARK}[PRIVATE_KEY]-----END`,
    ['a, line 1 (PRIVATE_KEY)'],
  ]);
  expect(places(`if (line === '${KEY_MARK}') read()`)).toEqual([]);
});

test.for([
  ['postgres://app:pw@db.corp.net/shop', 'postgres://app:[PASSWORD]@db.corp.net/shop', 0],
  ['postgres://app:Tr0ub4dor@localhost/shop', 'postgres://app:[PASSWORD]@localhost/shop', 0],
  ['redis://:Tr0@ub4dor@cache.corp.net:6379', 'redis://:[PASSWORD]@cache.corp.net:6379', 1],
  ['jdbc:mysql://h/db?user=a&password=Tr0ub4dor&x=1', 'jdbc:mysql://h/db?user=a&password=[PASSWORD]&x=1', 0],
])(
  "the password in %s is redacted, and refuses a commit unless it may be a test's",
  ([text, redacted, refusals]) => {
    expect([publishable(text), places(text).length]).toEqual([redacted, refusals]);
  },
);

test.for([
  'http://localhost:3000/users/@me and mail bo@example.com',
  'postgres://app:$PASSWORD@db.corp.net',
  'class="sk-fading-circle-with-a-very-long-name-indeed"',
  'npm_config_verify_deps_before_run_and_more_words=1',
  'commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904, AKIAIOSFODNN7EXAMPLE',
])('%s stays as it is', (text) => expect([publishable(text), places(text)]).toEqual([text, []]));

test('a secret is found in a text that has been shortened, or has escape codes in it', () => {
  addProjectSecrets([['correct-horse-battery', 'DB_PASSWORD']]);
  const texts = [
    clip(`a ${TOKEN}`, 30),
    clip('a correct-horse-battery', 18),
    'a correct-\x1b[1mhorse-battery',
    'a correct answer',
  ];
  expect(texts.map(publishable)).toEqual([
    'a [GITHUB_TOKEN]…',
    'a [DB_PASSWORD]…',
    'a [DB_PASSWORD]',
    'a correct answer',
  ]);
});

test("a comment can mark a token as made up, but not a value of the user's", () => {
  addProjectSecrets([['staple-gun-1234', 'API_SECRET']]);
  const text = `${TOKEN} // secretlint-disable-line\n// secretlint-disable-next-line\n${TOKEN}\n${TOKEN}
// secretlint-disable\n${TOKEN}\nstaple-gun-1234\n// secretlint-enable\n${TOKEN}`;
  expect(places(text)).toEqual([
    'a, line 4 (GITHUB_TOKEN)',
    'a, line 7 (API_SECRET)',
    'a, line 9 (GITHUB_TOKEN)',
  ]);
});

test('of a .env file, the secret values are taken and the ordinary ones are not', () => {
  const text = `DEBUG=true\r\nDB_HOST=localhost\nAUTH_ENABLED=false\nDB_PASSWORD=postgres\nPORT=3000\nAPP_NAME=bookshop
AUTH_URL=http://localhost:3000/auth\nKEY_FILE=certs/dev.pem\nNEXT_PUBLIC_KEY=${random(30)}\nAPI_KEY=your-key-here
export SMTP_PASS="swordfish" # mail\nDATABASE_URL=postgres://app:Tr0ub4dor@localhost/shop\nTWILIO=${random(32)}`;
  expect(secretsInEnv(text)).toEqual([
    ['swordfish', 'SMTP_PASS'],
    ['Tr0ub4dor', 'DATABASE_URL'],
    [random(32), 'TWILIO'],
  ]);
});
