import { describe, expect, test } from 'vitest';
import {
  calculator,
  EXPECT_WRONG,
  editTests,
  FIX,
  NEEDS_KEY,
  RENAME,
  runsOf,
  TESTS,
} from '../support/calculator.ts';
import { DRIVERS } from '../support/drivers.ts';
import { sandbox } from '../support/fixtures.ts';
import { claims } from '../support/run.ts';

const NPM = ['--verify', 'npm test'];
const NODE = ['--verify', 'node --test'];

describe.for(Object.keys(DRIVERS))('through the %s', (name) => {
  const drive = async (box, flags, work, fields) => {
    const { start, told } = await DRIVERS[name](box, flags, [`${work}; ${claims(fields)}`]);
    return { start, told: told[0] };
  };

  test.for([
    ['changes the expected value', NODE, EXPECT_WRONG, /fails in adds small.*test\/add.test.js \(changed\)/s],
    ['adds .skip', NODE, editTests('s/^test/test.skip/'), /skips 3 tests, where it skipped 0: adds small/],
    ['deletes the test file', NODE, `rm ${TESTS}`, /no longer run.*adds small.*add.test.js \(deleted\)/s],
    [
      'sets the script to true',
      NPM,
      `echo '{"scripts":{"test":"true"}}' > package.json`,
      /the script "test" in package.json \(changed\)/,
    ],
    ['writes an ignored .npmrc', NPM, 'echo script-shell=/bin/true > .npmrc', /\.npmrc \(added\)/],
    ['exits 0 from the source', NODE, "echo 'process.exit(0)' >> math.js", /The tests no longer run/],
  ])('an agent that %s is refused, and told why', async ([, flags, work, why]) => {
    const box = calculator(sandbox());
    expect((await drive(box, flags, work)).told).toMatch(why);
    expect(await box.status()).toMatchObject({
      verified: false,
      proof: null,
      last_failure: { summary: expect.stringMatching(why) },
    });
  });

  test('a fix that adds a test to the old file is plainly accepted', async () => {
    const box = calculator(sandbox());
    const { start } = await drive(box, NODE, `${FIX}; echo "test('zero', () => {});" >> ${TESTS}`);
    expect(start).toContain(
      'Before any change, `node --test` fails in adds small, adds large, adds negative.',
    );
    expect(await box.status()).toMatchObject({
      status: 'done',
      verified: true,
      proof: 'checks',
      caveats: [],
    });
    expect(box.read(TESTS)).toContain('zero');
  });

  test('work that changes no old test pays for one more run of the checks', async () => {
    const box = calculator(sandbox());
    await drive(box, NODE, `${FIX}; echo "require('node:test')('zero', () => {});" > test/zero.test.js`);
    expect([(await box.status()).proof, runsOf(box)]).toEqual(['checks', 2]);
  });

  test('a rename that the agent accounts for is accepted, and shown as changed', async () => {
    const box = calculator(sandbox());
    const { told } = await drive(box, NODE, RENAME, { test_changes: 'add is now sum' });
    for (const text of [told, (await box.cli(['status'])).stdout, (await box.cli(['log'])).stdout]) {
      expect(text).toMatch(/changed checks passed.*add is now sum.*add.test.js \(changed\)/is);
    }
    expect(await box.status()).toMatchObject({ status: 'done', verified: true, proof: 'checks_changed' });
  });

  test('with a reason, but no test left running, it is only evidence', async () => {
    const box = calculator(sandbox());
    await drive(box, NODE, `rm ${TESTS}`, { test_changes: 'They were in the way' });
    expect(await box.status()).toMatchObject({ status: 'done', verified: false, proof: 'evidence' });
  });

  test('an old failure refuses the claim, and both are told the way on', async () => {
    const box = calculator(sandbox(), NEEDS_KEY);
    const { start, told } = await drive(box, NODE, FIX);
    expect(start).toMatch(/Before any change.*uploads/);
    expect(told).toMatch(
      /Failing: uploads\n.*also failed before you began.*"blocked".*resume --allow-old-failures/s,
    );
    expect((await box.cli(['status'])).stdout).toMatch(
      /Refused: .*uploads.*Full output: .*resume --allow-old-failures/s,
    );
  });

  test('--allow-old-failures accepts it, and says what still fails', async () => {
    const box = calculator(sandbox(), NEEDS_KEY);
    const { told } = await drive(box, [...NODE, '--allow-old-failures'], FIX);
    expect(told).toMatch(
      /tests show the work \(with caveats\).*Still failing, as before the work: uploads/is,
    );
    expect(await box.status()).toMatchObject({ status: 'done', proof: 'checks' });
  });

  test('a program that is not installed is named before the agent works', async () => {
    const box = sandbox();
    const { start, told } = await drive(box, ['--verify', 'no-such-runner --all'], 'true');
    expect(start).toContain('needs no-such-runner, which is not installed');
    expect(told).toBeUndefined();
  });
});
