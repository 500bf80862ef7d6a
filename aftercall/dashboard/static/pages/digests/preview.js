import { Card } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { count, day } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";

const PREVIEW = gql`query DigestPreview($agentIds: [ID!]) {
  digestPreview(agentIds: $agentIds) {
    firstDay lastDay summary sections { title leftOut lines { subject text path } }
  }
}`;

const Line = ({ subject, text, path }) => html`
  <li><${path ? "a" : "span"} href=${path}>${subject}<//>: ${text}</li>
`;

const Section = ({ title, lines, leftOut }) => html`
  <div class="list">
    <h3>${title}</h3>
    <ul class="list">
      ${lines.map(Line)}
      ${
        leftOut > 0 &&
        html`
          <li class="muted">… and ${count(leftOut)} more</li>
        `
      }
    </ul>
  </div>
`;

/** It reads a week of calls, so it does not follow the clock. */
export const Preview = ({ agentIds }) => html`
  <${Card} title="Preview" about="What it would say now, about the last 7 whole days in UTC.">
    <${Loaded} query=${useQuery(PREVIEW, { agentIds }, { live: false })}>
      ${({ digestPreview: { firstDay, lastDay, summary, sections } }) => html`
        <p>${day(firstDay)} to ${day(lastDay)}: ${summary}</p>
        ${sections.map(Section)}
      `}
    <//>
  <//>
`;
