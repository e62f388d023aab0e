// A small process that starts git for a test's large one, which is slower to fork.

const { execFile } = require('node:child_process');

const running = new Map();

process.on('message', ({ id, call, input }) => {
  if (!call) return running.get(id)?.kill();
  const child = execFile(...call, (error, stdout, stderr) => {
    running.delete(id);
    process.send({ id, result: [error && { code: error.code }, stdout, stderr] });
  });
  running.set(id, child);
  child.stdin?.on('error', () => {}).end(input);
});
