import { expect, test } from 'vitest';
import { isEditorSession } from '../../src/kimi/session-files.ts';
import { kimiSession } from '../support/conversation.ts';
import { sandbox } from '../support/fixtures.ts';

test.for([
  [{ runtimeId: 'acp:1' }, true],
  [{ environmentId: 'acp:1' }, true],
  [{ environmentId: 'local' }, false],
])("a session that is marked %j is an editor's: %s", ([mark, isEditors]) => {
  const box = sandbox();
  box.write(`${kimiSession(box)}/agents/main/wire.jsonl`, JSON.stringify(mark));
  expect(isEditorSession(kimiSession(box))).toBe(isEditors);
});
