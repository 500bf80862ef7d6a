import { Code } from "../components/code.js";
import { Choice } from "../components/controls.js";
import { Card, Page } from "../components/page.js";
import { html } from "../lib/preact.js";
import { setParams, useParams } from "../lib/router.js";
import { savedToken } from "../lib/token.js";
import { recipes } from "./recipes.js";

export function Recipes() {
  const { client } = useParams();
  const guarded = !!savedToken();
  const all = recipes(location.origin, guarded);
  const recipe = all.find(({ name }) => name === client) ?? all[0];
  return html`
    <${Card}>
      <${Choice}
        label="Client"
        value=${recipe.name}
        options=${all.map(({ name }) => [name, name])}
        onChange=${(client) => setParams({ client })}
      />
      <p class="muted">${recipe.note}</p>
      ${recipe.snippets.map(
        (snippet) => html`
          <${Code} ...${snippet} />
        `,
      )}
      ${
        guarded &&
        html`
          <small>
            This is the token that you signed in with, which may do everything. For your agents, set
            AFTERCALL_INGEST_TOKEN on the server and give them that one: it can only send calls.
          </small>
        `
      }
    <//>
    <${Card} title="Write goals that a transcript can show">
      <p class="muted">
        ${"A goal is the tag "}
        <code>goal:name:description</code>
        ${`. The judge reads the messages and tool results, and nothing else. It can check “the agent confirms the account
        number before any change”. “The CRM is updated” always reads unmet, unless a tool result says so.`}
      </p>
    <//>
  `;
}

export const ConnectPage = () => html`
  <${Page} narrow title="Connect an agent" trail=${[["Agents", ["agents"]]]}><${Recipes} /><//>
`;
