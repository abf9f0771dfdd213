// `npm start`: builds, then becomes `skillmesh dev --demo`, with any arguments given after `--`.
// npm signals only its own child, so the script uses `exec` to leave no shell in between.
import './check-node.mjs';

// Not `await`: an old Node must be able to parse this file to be told that it is too old.
import('./build.mjs').then(() => {
  process.argv.splice(2, 0, 'dev', '--demo');
  return import(new URL('../dist/cli/main.js', import.meta.url).href);
});
