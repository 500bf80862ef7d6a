import { may } from "../lib/me.js";

const SECTIONS = [
  { id: "agents", text: "Agents", key: "a" },
  { id: "calls", text: "Calls", key: "c" },
  { id: "monitors", text: "Monitors", key: "m" },
  { id: "outcomes", text: "Outcomes", key: "o" },
  { id: "experiments", text: "Experiments", key: "e", needs: "READ_ALL" },
  { id: "review", text: "Review", key: "r", needs: "EDIT" },
  { id: "alerts", text: "Alerts", key: "l", needs: "READ_ALL" },
  { id: "digests", text: "Digests", key: "d", needs: "READ_ALL" },
  { id: "judging", text: "Judging", key: "j", needs: "READ_ALL" },
  { id: "team", text: "Team", key: "t", needs: "ADMINISTER" },
];

/** The sidebar's entries. `key` follows "g" to go there. */
export const sections = () => SECTIONS.filter(({ needs }) => may(needs));

export const mayOpen = (section) => may(SECTIONS.find(({ id }) => id === section)?.needs);
