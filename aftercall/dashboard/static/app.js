/** Chooses the page from the address. */
import { CallDrawer } from "./call/drawer.js";
import { Forbidden, NotFound } from "./components/page.js";
import { Notice } from "./components/states.js";
import { Toast } from "./components/toast.js";
import { may } from "./lib/me.js";
import { html, render, useErrorBoundary } from "./lib/preact.js";
import { useParams, usePath } from "./lib/router.js";
import { needsToken } from "./lib/token.js";
import { AgentPage } from "./pages/agent/agent.js";
import { GoalPage } from "./pages/agent/goal.js";
import { TestResultsPage } from "./pages/agent/test-results.js";
import { AgentsPage } from "./pages/agents.js";
import { AlertPage } from "./pages/alerts/alert.js";
import { AlertEditor } from "./pages/alerts/editor.js";
import { AlertsPage } from "./pages/alerts/list.js";
import { CallsPage } from "./pages/calls.js";
import { ConnectPage } from "./pages/connect.js";
import { DigestPage } from "./pages/digests/digest.js";
import { DigestEditor } from "./pages/digests/editor.js";
import { DigestsPage } from "./pages/digests/list.js";
import { ExperimentEditor } from "./pages/experiments/editor.js";
import { ExperimentPage } from "./pages/experiments/experiment.js";
import { ExperimentsPage } from "./pages/experiments/list.js";
import { JudgingPage } from "./pages/judging.js";
import { MonitorEditor } from "./pages/monitors/editor.js";
import { MonitorsPage } from "./pages/monitors/list.js";
import { MonitorPage } from "./pages/monitors/monitor.js";
import { ReasonPage } from "./pages/reason.js";
import { OutcomesPage } from "./pages/outcomes/list.js";
import { OutcomePage } from "./pages/outcomes/outcome.js";
import { ReviewPage } from "./pages/review/list.js";
import { QueuePage } from "./pages/review/queue.js";
import { AuditPage } from "./pages/team/audit.js";
import { TokensPage } from "./pages/team/tokens.js";
import { mayOpen } from "./shell/sections.js";
import { Shell } from "./shell/shell.js";
import { SignIn } from "./shell/sign-in.js";
import { SignedIn } from "./shell/signed-in.js";

// The first match wins. A new first part also goes in the server's list, in ../__init__.py.
const ROUTES = [
  ["", AgentsPage],
  ["agents", AgentsPage],
  ["agents/:id", AgentPage],
  ["agents/:id/:tab", AgentPage],
  ["agents/:id/goals/:name", GoalPage],
  ["agents/:id/tests/:label", TestResultsPage],
  ["calls", CallsPage],
  ["calls/reasons/:id/:name", ReasonPage],
  ["connect", ConnectPage],
  ["monitors", MonitorsPage],
  ["monitors/new", MonitorEditor],
  ["monitors/:id", MonitorPage],
  ["monitors/:id/edit", MonitorEditor],
  ["outcomes", OutcomesPage],
  ["outcomes/:name", OutcomePage],
  ["experiments", ExperimentsPage],
  ["experiments/new", ExperimentEditor],
  ["experiments/:id", ExperimentPage],
  ["experiments/:id/edit", ExperimentEditor],
  ["review", ReviewPage],
  ["review/agents/:id/:name", QueuePage],
  ["review/monitors/:id", QueuePage],
  ["alerts", AlertsPage],
  ["alerts/new", AlertEditor],
  ["alerts/:id", AlertPage],
  ["alerts/:id/edit", AlertEditor],
  ["digests", DigestsPage],
  ["digests/new", DigestEditor],
  ["digests/:id", DigestPage],
  ["digests/:id/edit", DigestEditor],
  ["judging", JudgingPage],
  ["team", TokensPage],
  ["team/audit", AuditPage],
];
const FOR_EDITORS = [ConnectPage, MonitorEditor, ExperimentEditor, AlertEditor, DigestEditor];

function match(path) {
  for (const [pattern, page] of ROUTES) {
    const parts = pattern.split("/").filter(Boolean);
    if (parts.length !== path.length || !parts.every((part, at) => part[0] === ":" || part === path[at])) continue;
    const needs = FOR_EDITORS.includes(page) ? "EDIT" : [ReasonPage, TestResultsPage].includes(page) && "READ_ALL";
    if (!may(needs) || !mayOpen(path[0])) return [Forbidden, {}];
    return [
      page,
      Object.fromEntries(parts.flatMap((part, at) => (part[0] === ":" ? [[part.slice(1), path[at]]] : []))),
    ];
  }
  return [NotFound, {}];
}

function Boundary({ children }) {
  const [error] = useErrorBoundary(console.error);
  return error
    ? html`
        <div class="page"><${Notice} tone="bad">This page could not be drawn: ${error.message}<//></div>
      `
    : children;
}

function Pages() {
  const path = usePath();
  const { call } = useParams();
  const [page, props] = match(path);
  return html`
    <${Shell} section=${path[0] ?? "agents"}>
      <${Boundary} key=${JSON.stringify([page.name, props.id, props.name])}><${page} ...${props} /><//>
    <//>
    ${
      call &&
      html`
        <${Boundary}><${CallDrawer} id=${call} /><//>
      `
    }
    <${Toast} />
  `;
}

const App = () =>
  needsToken.use()
    ? html`
        <${SignIn} />
      `
    : html`
        <${SignedIn}><${Pages} /><//>
      `;

render(
  html`
    <${App} />
  `,
  document.getElementById("app"),
);
