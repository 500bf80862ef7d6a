import { Tabs } from "../../components/controls.js";
import { Page } from "../../components/page.js";
import { html } from "../../lib/preact.js";
import { href } from "../../lib/router.js";

export function TeamPage({ tab, ...page }) {
  const tabs = [
    { id: "tokens", text: "Tokens", href: href(["team"]) },
    { id: "audit", text: "Audit list", href: href(["team", "audit"]) },
  ];
  return html`
    <${Page}
      title="Team"
      tabs=${html`
        <${Tabs} label="Team" tabs=${tabs} current=${tab} />
      `}
      ...${page}
    />
  `;
}
