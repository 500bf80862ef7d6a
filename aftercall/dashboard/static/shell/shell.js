/** What surrounds every page: the sidebar, the banners, and the keys that work everywhere. */
import { Button } from "../components/controls.js";
import { Icon } from "../components/icon.js";
import { Titled } from "../components/table.js";
import { gql } from "../lib/api.js";
import { count, isScripted } from "../lib/format.js";
import { judgeModel } from "../lib/judge.js";
import { may, me, ROLES } from "../lib/me.js";
import { classes, html, useLayoutEffect, useState } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { href, useParams } from "../lib/router.js";
import { toggleTheme } from "../lib/theme.js";
import { savedToken, signOut } from "../lib/token.js";
import { Palette } from "./palette.js";
import { sections } from "./sections.js";
import { Shortcuts, useShortcuts } from "./shortcuts.js";

const STATUS = gql`query JudgeStatus {
  analyzer { pausedReason judgeModel backlog } alerts { firing } storageWarnings
  platforms { title fetching { isFailing lastError } }
}`;

export const Brand = () => html`
  <span class="brand">
    <img src="/static/icon.svg" alt="" />
    aftercall
  </span>
`;

const Banner = ({ tone, icon, children }) => html`
  <div class=${classes("banner", tone)} role="status">
    <${Icon} name=${icon} />
    <span>${children}</span>
  </div>
`;

function Banners({ analyzer, storageWarnings, platforms }) {
  const failing = platforms.filter(({ fetching }) => fetching?.isFailing);
  const unfetched = failing.map(({ title, fetching }) => `Calls cannot be fetched from ${title}. ${fetching.lastError}`);
  return html`
    ${[...storageWarnings, ...unfetched].map(
      (warning) => html`
        <${Banner} tone="warn" icon="warning">${warning}<//>
      `,
    )}
    ${
      analyzer.pausedReason &&
      html`
        <${Banner} tone="warn" icon="pause"><strong>Judging is paused.</strong> ${analyzer.pausedReason}<//>
      `
    }
    ${
      isScripted(analyzer.judgeModel) &&
      html`
        <${Banner} icon="info">
          <strong>Scripted judge.</strong> These verdicts come from a script that stands in for a model.
        <//>
      `
    }
  `;
}

function Holder() {
  const { name, tokenId, role, accountId } = me.get();
  if (!tokenId) return null;
  return html`
    <div class="holder optional" role="group" aria-label="Signed in as">
      <${Titled} title=${name} note=${accountId ? `Viewer of ${accountId}` : ROLES[role].text} />
    </div>
  `;
}

export function Shell({ section, children }) {
  useParams(); // the links carry the time range
  const status = useQuery(STATUS, {}, { skip: !may("READ_ALL") });
  const { analyzer, alerts = [], storageWarnings, platforms } = status.data ?? {};
  useLayoutEffect(() => judgeModel.set(analyzer?.judgeModel), [analyzer?.judgeModel]);
  const firing = alerts.filter((alert) => alert.firing).length;
  const [overlay, setOverlay] = useState(null);
  const close = () => setOverlay(null);
  useShortcuts(setOverlay);
  return html`
    <div class="shell">
      <a class="skip button" href="#main">Skip to the page</a>
      <aside class="sidebar">
        <a href=${href([])} aria-label="aftercall"><${Brand} /></a>
        <button class="jump" aria-label="Go to" onClick=${() => setOverlay("palette")}>
          <${Icon} name="search" />
          <span class="grow">Go to…</span>
          <kbd>${/Mac/.test(navigator.platform) ? "⌘" : "Ctrl"} K</kbd>
        </button>
        <nav aria-label="Sections">
          ${sections().map(
            ({ id, text }) => html`
              <a href=${href([id])} aria-current=${id === section ? "page" : null}>
                <${Icon} name=${id} />
                ${text}
                ${
                  id === "alerts" &&
                  firing > 0 &&
                  html`
                    <span class="count bad" title="Firing">${firing}</span>
                  `
                }
                ${
                  id === "judging" &&
                  analyzer?.backlog > 0 &&
                  html`
                    <span class="count" title="Calls in the queue">${count(analyzer.backlog)}</span>
                  `
                }
              </a>
            `,
          )}
        </nav>
        <${Holder} />
        <footer>
          <${Button} kind="quiet" icon="theme" label="Switch theme" onClick=${toggleTheme} />
          <${Button}
            kind="quiet optional"
            icon="keyboard"
            label="Keyboard shortcuts"
            onClick=${() => setOverlay("shortcuts")}
          />
          ${
            savedToken() &&
            html`
              <${Button} kind="quiet" icon="leave" label="Sign out" onClick=${signOut} />
            `
          }
        </footer>
      </aside>
      <main id="main" tabindex="-1">
        ${
          analyzer &&
          html`
            <${Banners} analyzer=${analyzer} storageWarnings=${storageWarnings} platforms=${platforms} />
          `
        }${children}
      </main>
      ${
        overlay === "palette" &&
        html`
          <${Palette} onClose=${close} />
        `
      }
      ${
        overlay === "shortcuts" &&
        html`
          <${Shortcuts} onClose=${close} />
        `
      }
    </div>
  `;
}
