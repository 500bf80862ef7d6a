export { Goal, callTags } from './tags.js';
export { sendOutcome } from './outcomes.js';
export { endingTags } from './ending.js';
