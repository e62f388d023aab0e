// Starts what the file that it is given describes, on the system under test, and writes down how that ended.
// Under Wine, a Node that Linux has started has no pipes, and not the environment that it was given.
const { spawn } = require('node:child_process');
const { readFileSync, writeFileSync } = require('node:fs');

const file = process.argv[2];
const { command, args, input = '', staysUntil, ...options } = JSON.parse(readFileSync(file, 'utf8'));
const child = spawn(command, args, options);
const output = { stdout: '', stderr: '' };
writeFileSync(`${file}.pid`, String(child.pid));
for (const name of ['stdout', 'stderr'])
  child[name].setEncoding('utf8').on('data', (text) => {
    output[name] += text;
  });
child.stdin.on('error', () => {}).end(input);
child.on('close', (code) => {
  writeFileSync(`${file}.ended`, JSON.stringify({ code, ...output }));
  // As the Kimi of a hook does.
  const wait = () => !staysUntil || require('node:fs').existsSync(staysUntil) || setTimeout(wait, 100);
  wait();
});
