import { STATE } from './sandbox.ts';

export const OBJECTIVE = `Do the task in ${STATE}. Complete only when Ralph says so.`;
export const SUMMARY = 'SUMMARY: the task is finished.';
/** Kimi 0.33 asks a subagent for more, if it answers in under 200 characters. */
export const FINDINGS = 'FINDINGS'.padEnd(200, '.');

export const bash = (command) => ({ tools: [['Bash', { command }]] });
export const write = (path, content) => ({ tools: [['Write', { path, content }]] });
export const updateGoal = (status, text) => ({ text, tools: [['UpdateGoal', { status }]] });
export const report = (fields) => write(STATE, JSON.stringify({ workflow: 'ralph', ...fields }));
export const claimDone = () =>
  report({ status: 'done', reason: 'Finished. OMK_RALPH_DONE', evidence: ['it ran'] });
export const steps = (count) =>
  Array.from({ length: count }, (_, index) => bash(`echo ${index + 1} >> steps.txt`));

/**
 * A model that does what the hook and the skill ask about goals and summaries, and otherwise quits
 * after every step of `plan`. A step is a reply, or a function that returns one. With
 * `keepsGoing` on a reply, the next step follows without a stop.
 */
export function scriptedAgent(plan, { opensGoal = true, summary = SUMMARY } = {}) {
  let quitsNext = false;
  let finalMessage = 'Closed.';
  return async ({ news }) => {
    const mustQuit = quitsNext;
    quitsNext = false;
    const closeAs = /call UpdateGoal with status "(complete|blocked)"/.exec(news)?.[1];
    const isAccepted = news.includes('has accepted your work');
    if (isAccepted && !closeAs) return { text: summary };
    if (closeAs) {
      const message = isAccepted ? summary : 'The loop has stopped.';
      const comesAfter = news.includes('in a reply with no text');
      finalMessage = comesAfter ? `${message} Closed.` : 'Closed.';
      return updateGoal(closeAs, comesAfter ? undefined : message);
    }
    if (/Goal completed successfully|Goal blocked\./.test(news)) return { text: finalMessage };

    const answer = /Show the user this answer[^\n]*\n\n(.*?)(\n<\/hook_result>|\n<system-reminder>|$)/s.exec(
      news,
    )?.[1];
    if (answer) return { text: answer };
    const loaded = /<skill-loaded name="omk-ralph"[^>]* args="([^"]*)"/.exec(news)?.[1];
    // Kimi does not wait for the hook that starts the loop, and a real model is slower than that hook.
    const delayMs = news.includes('trigger="user-slash"') ? 1500 : undefined;
    if (/^(status|cancel|resume)\b/.test(loaded ?? '') || news.includes('End your turn now')) {
      return { text: 'Waiting for the hook.', delayMs };
    }

    const tools = opensGoal ? goalCalls(news, loaded !== undefined) : [];
    if (tools.length > 0) return { tools, delayMs };
    if (mustQuit || plan.length === 0) return { text: 'I will stop here.', delayMs };
    const step = plan.shift();
    const reply = typeof step === 'function' ? await step(news) : step;
    quitsNext = Boolean(reply.tools) && !reply.keepsGoing;
    return { delayMs, ...reply };
  };
}

function goalCalls(news, isSkillLoaded) {
  const turns = /call SetGoalBudget with value (\d+)/.exec(news)?.[1];
  const budget = turns ? [['SetGoalBudget', { value: Number(turns), unit: 'turns' }]] : [];
  if (news.includes('Call UpdateGoal with status "active"'))
    return [...budget, ['UpdateGoal', { status: 'active' }]];
  const replace = news.includes('First call CreateGoal with `replace: true`');
  if (!isSkillLoaded && !news.includes('First call CreateGoal')) return budget;
  return [['CreateGoal', { objective: OBJECTIVE, ...(replace && { replace }) }], ...budget];
}
