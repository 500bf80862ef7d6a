// Declares a goal with a condition, and sends two outcomes and a bad one.
import { Goal, callTags, sendOutcome } from 'aftercall-sdk';

await sendOutcome('call-1', 'booked', true);
await sendOutcome('call-1', 'booked', false, { at: new Date('2020-01-01') });
const error = await sendOutcome('call-1', '', 1).catch((error) => error);
const goals = [new Goal('refund', 'Done', { when: 'Asked for' })];
console.log(JSON.stringify([callTags({ agentId: 'support', goals }), error.message]));
