export { Goal, callTags } from './tags.js';
export { sendOutcome } from './outcomes.js';
