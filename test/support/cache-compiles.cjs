// Kimi is 22 MB of JavaScript, and the tests start it many times.
require('node:module').enableCompileCache(
  require('node:path').join(__dirname, '../../node_modules/.cache/kimi'),
);
