export { Goal, callTags } from './tags.js';
