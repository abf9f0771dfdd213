export { type TestOptions, type TestSkill, testSkill } from './authoring/testing/test-skill.js';
