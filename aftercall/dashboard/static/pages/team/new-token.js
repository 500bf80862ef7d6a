import { Choice, Field, Input, Select } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { Notice } from "../../components/states.js";
import { gql, mutate } from "../../lib/api.js";
import { ROLES } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useDraft, useQuery, useSettled } from "../../lib/query.js";
import { DAY_MS } from "../../lib/range.js";

const CREATE = gql`mutation CreateToken($input: TokenCreateInput!) {
  tokenCreate(input: $input) { token { id name role } secret userErrors { message } }
}`;
const ACCOUNT_CALLS = gql`query AccountCalls($accountId: String) {
  sessions(filter: { accountId: $accountId }, first: 1) { nodes { id } }
}`;

const LIFETIMES = [
  ["7", "In 7 days"],
  ["30", "In 30 days"],
  ["90", "In 90 days"],
  ["365", "In a year"],
  ["date", "On a date…"],
];
const REACHES = [
  ["all", "Every account"],
  ["one", "One account"],
];

function expiry({ lifetime, date }) {
  if (!lifetime) return null;
  return lifetime === "date" ? `${date}T00:00:00Z` : new Date(Date.now() + lifetime * DAY_MS).toISOString();
}

function Account({ value, onChange }) {
  const accountId = useSettled(value.trim());
  const { data, stale } = useQuery(ACCOUNT_CALLS, { accountId }, { skip: !accountId, live: false });
  return html`
    <${Field} label="Account" hint="It sees only this account's calls, with their system prompts, tools and spans.">
      <${Input} required placeholder="The account_id of its calls" value=${value} onChange=${onChange} />
    <//>
    ${
      !stale &&
      data?.sessions.nodes.length === 0 &&
      html`
        <${Notice} tone="warn">No call has this account yet. It must match exactly, in the same letter case.<//>
      `
    }
  `;
}

/** `onMade` gets the token and its secret. */
export function NewToken({ onMade, onClose }) {
  const [draft, , field] = useDraft({ name: "", role: "VIEWER", reach: "all", account: "", lifetime: "", date: "" });
  const { name, role, reach, account, lifetime } = draft;
  const hasAccount = role === "VIEWER" && reach === "one";
  async function create() {
    const input = { name, role, accountId: hasAccount ? account : null, expiresAt: expiry(draft) };
    onMade(await mutate(CREATE, { input }));
  }
  const roles = Object.entries(ROLES).map(([id, { text, about }]) => [id, text, about]);
  return html`
    <${Dialog} wide title="New token" submit="Create token" onSubmit=${create} onClose=${onClose}>
      <${Field} label="Name" hint="The person or system that will hold it. The audit list shows this name.">
        <${Input} required maxlength="200" ...${field("name")} />
      <//>
      <${Field} group label="Role"><${Choice} label="Role" options=${roles} ...${field("role")} /><//>
      ${
        role === "VIEWER" &&
        html`
          <${Field} group label="May read"><${Choice} label="May read" options=${REACHES} ...${field("reach")} /><//>
        `
      }
      ${
        hasAccount &&
        html`
          <${Account} ...${field("account")} />
        `
      }
      <${Field} group label="Expires" hint=${lifetime === "date" && "It stops working when that day begins in UTC."}>
        <div class="row">
          <${Select} label="Expires" blank="Never" options=${LIFETIMES} ...${field("lifetime")} />
          ${
            lifetime === "date" &&
            html`
              <span><${Input} type="date" required max="2199-12-31" aria-label="Date" ...${field("date")} /></span>
            `
          }
        </div>
      <//>
    <//>
  `;
}
