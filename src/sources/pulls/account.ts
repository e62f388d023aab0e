import { oneLine, plural } from '../../base/text.ts';
import { type CheckRun, hasRunTests } from '../../loop/check-run.ts';
import { decisionText } from '../../loop/decisions.ts';
import type { Loop } from '../../loop/loop.ts';
import { storedAssurance } from '../../loop/proof.ts';
import { criteriaRows } from '../../loop/review.ts';
import { costOf, usageOf, usageText } from '../../loop/usage.ts';
import type { Account } from '../../store/ledger.ts';
import type { Block } from '../tracker/blocks.ts';
import { proofBlocks } from '../tracker/outcome-text.ts';

const SHOWN = 20;

/** What a pull request says of a piece of proven work. */
export function accountBlocks(
  account: Account,
  loop: Loop | undefined,
  runs: CheckRun[],
  baseline: CheckRun[],
  asked: string[] = [],
): Block[] {
  const { summary, checks, evidence, decisions, isReviewed, assessment = '' } = account;
  const assurance = storedAssurance(checks, account);
  const results = runs.slice(0, SHOWN).map((run) => {
    const before = baseline.find(({ command }) => command === run.command);
    return `${oneLine(run.command, 200)}: ${resultText(run)}. Before the work: ${before ? resultText(before) : 'not run'}.`;
  });
  const testChanges = loop?.state.test_changes ?? '';
  const isSaid = assurance.caveats.some((it) => it.includes(testChanges));
  const rows = criteriaRows(assurance.criteria);
  return [
    { text: summary },
    {
      text: isReviewed
        ? `A second agent reviewed it, and accepted it. ${assessment}`
        : 'It was not reviewed.',
      table: rows.length > 0 ? [['Verdict', 'Asked for', 'Evidence'], ...rows] : undefined,
    },
    { text: 'Asked for, and without a verdict:', items: rows.length > 0 ? [] : asked.slice(0, SHOWN) },
    ...proofBlocks(assurance),
    { text: testChanges && !isSaid ? `Tests were changed: ${testChanges}` : '' },
    { text: 'Decisions to look over:', items: decisions.slice(-SHOWN).map(decisionText) },
    ...(results.length > 0
      ? [{ text: 'Checks:', items: results }]
      : [{ text: 'No checks were run.' }, { text: "The agent's evidence:", items: evidence }]),
    { text: `Tokens: ${usageText(usageOf(loop?.spent), costOf(loop?.spent, loop?.options.prices))}` },
  ];
}

/** 0 if no test shows the work, 1 if something in it is to be looked over, and else 2. */
export function certaintyOf(account: Account, asked: string[]): number {
  const { proof, shown_by, caveats, criteria = [] } = storedAssurance(account.checks, account);
  if (proof !== 'checks' || !shown_by?.length) return 0;
  return caveats.length + account.decisions.length > 0 ||
    !account.isReviewed ||
    criteria.length < asked.length
    ? 1
    : 2;
}

function resultText({ failure, tests }: CheckRun): string {
  const outcome = failure ? 'failed' : 'passed';
  if (!tests) return outcome;
  const ran =
    tests.ran === 0 && hasRunTests({ tests }) ? 'its tests are not counted' : plural(tests.ran, 'test');
  return `${outcome} (${ran}${tests.failed > 0 ? `, ${tests.failed} failing` : ''})`;
}
