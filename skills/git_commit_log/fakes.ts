export { deps } from '../lib/git/empty-root.js';
