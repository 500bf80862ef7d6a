/** The sidebar's entries. `key` follows "g" to go there. */
export const SECTIONS = [
  { id: "agents", text: "Agents", key: "a" },
  { id: "calls", text: "Calls", key: "c" },
  { id: "monitors", text: "Monitors", key: "m" },
  { id: "outcomes", text: "Outcomes", key: "o" },
  { id: "experiments", text: "Experiments", key: "e" },
  { id: "review", text: "Review", key: "r" },
  { id: "alerts", text: "Alerts", key: "l" },
  { id: "judging", text: "Judging", key: "j" },
];
