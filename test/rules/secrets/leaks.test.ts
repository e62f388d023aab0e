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

test.for([
  ['as it is', (lines) => lines.join('\n')],
  ['with headers', ([first, ...rest]) => [first, 'Proc-Type: 4,ENCRYPTED', '', ...rest].join('\r\n')],
  ['in a diff', (lines) => lines.map((line) => `-${line}`).join('\n')],
  ['in JSON', (lines) => JSON.stringify(lines.join('\n'))],
  ['in pieces', (lines) => lines.map((line) => `  "${line}\\n" +`).join('\n')],
])('a private key %s is redacted whole, and known by its last line', ([_name, write]) => {
  const text = write([KEY_MARK, 'A'.repeat(70), random(70), 'tail==', '-----END']);
  expect(publishable(text)).toContain(`${KEY_MARK}[PRIVATE_KEY]-----END`);
  expect(secretsIn('a', text).map(({ value }) => value)).toEqual([
    expect.stringMatching(/^(k?4aXcaT7fNP0)+/),
  ]);
});

test.for([
  `Use Authorization: Bearer ${TOKEN}.`,
  `{"log":"start\\n${TOKEN}"}`,
  `url=a%3Ftoken%3D${TOKEN}`,
  `<c>Server=db;Password=${TOKEN}</c>`,
  `Aws_Secret_Access_Key     = ${random(40)}`,
])('the secret in text %# is found, whatever stands around it', (text) => {
  expect([places(text).length, publishable(text)]).toEqual([1, expect.not.stringContaining('k4aX')]);
});

test('megabytes without a space are scanned', () => {
  expect(places(`eyJ${'a'.repeat(8e6)} sk-${'a'.repeat(8e6)}`)).toEqual([]);
});

test.for([
  ['postgres://app:pw@db.corp.net/shop', 'postgres://app:[PASSWORD]@db.corp.net/shop', 0],
  ['postgres://app:Tr0ub4dor@localhost/shop', 'postgres://app:[PASSWORD]@localhost/shop', 0],
  ['redis://:Tr0@ub4dor@cache.corp.net:6379', 'redis://:[PASSWORD]@cache.corp.net:6379', 1],
  ['smtp://bo@corp.net:%40Tr0ub4dor@smtp.corp.net', 'smtp://bo@corp.net:[PASSWORD]@smtp.corp.net', 1],
  ['amqp://bo:Tr0/ub4dor@mq.corp.net/a', 'amqp://bo:[PASSWORD]@mq.corp.net/a', 0],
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
  'postgres://#{user}:#{password}@#{host}/#{db}',
  'http://localhost:5173?email=bo@acme.com and http://localhost:3000,admin@acme.com',
  "r'://[^:]+:([^@]+)@'",
  `if (line === '${KEY_MARK}') read()`,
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

test.for([
  ['export SMTP_PASS="swordfish" # mail\r', 'swordfish'],
  ['DATABASE_URL=postgres://app:%24Tr0ub4dor@localhost/shop', '%24Tr0ub4dor'],
  ["SECRET_KEY='*x7q!m2@v9k(c4p=z8w'", '*x7q!m2@v9k(c4p=z8w'],
  ['SECRET_KEY_BASE=k3f#x7qm2v9k', 'k3f#x7qm2v9k'],
  ['PIN_PASSWORD=83920174', '83920174'],
  [`TWILIO=${random(32)}`, random(32)],
  [`AUTH_HEADER=Bearer ${random(40)}`, random(40)],
  [`RPC_URL=https://rpc.corp.net/v3/${'9f8a'.repeat(8)}`, '9f8a'.repeat(8)],
  [`STORAGE=AccountName=shop;AccountKey=${random(30)}==;Suffix=net`, `${random(30)}==`],
])('line %# of a .env file holds a secret', ([line, value]) => {
  expect(secretsInEnv(line).map(([it]) => it)).toEqual([value]);
});

test('the ordinary values of a .env file are no secrets', () => {
  const text = `DEBUG=true DB_HOST=localhost AUTH_ENABLED=false DB_PASSWORD=postgres PORT=3000 APP_NAME=bookshop
    AUTH_URL=http://localhost:3000/auth KEY_FILE=certs/dev.pem NEXT_PUBLIC_KEY=${random(30)} API_KEY=your-key-here
    AUTH_COOKIE_SAMESITE=strict MODEL=meta-llama/Llama-3-8B-Instruct GOOGLE_APPLICATION_CREDENTIALS=service-account.json
    AUTH_DRIVER=session CACHE_KEY=orders TOKENIZER_MODEL=cl100k_base PASSWORD_RESET_URL=/resetPassword COMPASS=default2
    POSTGRES_HOST_AUTH_METHOD=scram-sha-256 JWT_SECRET=\${OTHER_SECRET} GIT_SHA=${'9f8a'.repeat(10)}`;
  expect(secretsInEnv(text.replace(/\s+/g, '\n'))).toEqual([]);
});
