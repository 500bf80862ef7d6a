/** When a digest is sent, in words. */
import { gql } from "../../lib/api.js";

gql`fragment DigestSetup on Digest { id name agentIds weekday hour timeZone webhookHost enabled version }`;

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"].map((text) => [
  text.toUpperCase(),
  text,
]);

export const onTheHour = (hour) => `${String(hour).padStart(2, "0")}:00`;

export const describe = ({ weekday, hour, timeZone }) =>
  `${new Map(WEEKDAYS).get(weekday)}s at ${onTheHour(hour)}, ${timeZone}`;

export const agentsOf = ({ agentIds }) => agentIds?.join(", ") ?? "All";
