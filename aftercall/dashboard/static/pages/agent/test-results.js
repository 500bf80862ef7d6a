/** Versions' test calls, and the check of one version against another. */
import { Ago, Chip } from "../../components/chips.js";
import { Button, Select } from "../../components/controls.js";
import { Card, CountLink, Page } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { may } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { callHref, here, href, setParams, useParams } from "../../lib/router.js";
import { rateCell } from "./completion.js";

const TESTED = gql`query TestedVersions($id: ID!) {
  testedVersions(agentId: $id) { version { id label deployed } calls scenarios completionRate lastCallAt }
}`;
const CHECK = gql`query VersionCheck($input: VersionCheckInput!) {
  versionCheck(input: $input) {
    result summary notes headings worseScenarioCount
    rows { measure { key } result reason cells }
    worseScenarios { scenario measure { key name } change baselineCallId candidateCallId }
  }
}`;

// In an address, an empty parameter is the same as none.
const NO_BASELINE = "-";
const LOOKS = {
  PASSED: { title: "Passed", tone: "good", icon: "check" },
  FAILED: { title: "Failed", tone: "bad", icon: "cross" },
  CANNOT_TELL: { title: "Cannot tell", tone: "warn", icon: "warning" },
  WAITING: { title: "Waiting", tone: "info", icon: "clock" },
  NOT_COMPARED: { icon: "minus" },
};

export const DraftChip = ({ version }) =>
  version?.deployed === false &&
  html`
    <${Chip} title="It has handled no real call.">Draft<//>
  `;

const versionColumns = (agentId) => [
  {
    title: "Version",
    kind: "fill",
    cell: ({ version }) => html`
      <span class="chips">
        <strong class="clip">${version.label}</strong>
        <${DraftChip} version=${version} />
      </span>
    `,
  },
  {
    title: "Test calls",
    kind: "number",
    cell: ({ version, calls }) => html`
      <${CountLink}
        calls=${calls}
        href=${href(["agents", agentId, "calls"], { range: "all", from: null, to: null, test: "yes", version: version.id })}
      />
    `,
  },
  { title: "Scenarios", kind: "number optional", cell: ({ scenarios }) => count(scenarios || null) },
  { title: "Completion rate", cell: rateCell },
  {
    title: "Last test",
    kind: "number optional muted",
    cell: ({ lastCallAt }) => html`
      <${Ago} time=${lastCallAt} />
    `,
  },
];

/** An agent with no test calls has no such card. */
export function TestedVersions({ agentId }) {
  const query = useQuery(TESTED, { id: agentId }, { late: true });
  if (!query.error && !query.data?.testedVersions.length) return null;
  const mayCheck = may("READ_ALL");
  const about = `Test calls, over all time.${mayCheck ? " Open a version to check it against another." : ""}`;
  return html`
    <${Card} flush title="Test results" about=${about}>
      <${Loaded} query=${query}>
        ${({ testedVersions }) => html`
          <${Table}
            label="Tested versions"
            rows=${testedVersions.map((tested) => ({ ...tested, id: tested.version.id }))}
            columns=${versionColumns(agentId)}
            link=${mayCheck && (({ version }) => href(["agents", agentId, "tests", version.label]))}
          />
        `}
      <//>
    <//>
  `;
}

function rowColumns(headings) {
  const name = ({ cells, reason }) => html`
    <strong>${cells[0]}</strong>
    ${
      reason &&
      html`
        <p class="muted">${reason}</p>
      `
    }
  `;
  const result = ({ cells, result }) => html`
    <${Chip} tone=${LOOKS[result].tone} icon=${LOOKS[result].icon}>${cells.at(-1)}<//>
  `;
  return [
    { title: headings[0], cell: name },
    ...headings.slice(1, -1).map((title, at) => ({ title, kind: "number", cell: ({ cells }) => cells[at + 1] })),
    { title: headings.at(-1), cell: result },
  ];
}

const WORSE_COLUMNS = [
  { title: "Scenario", kind: "fill", cell: ({ scenario }) => scenario },
  { title: "Goal or monitor", cell: ({ measure }) => measure.name },
  { title: "Change", kind: "number", cell: ({ change }) => change },
  {
    title: "Compare with",
    kind: "number",
    cell: ({ baselineCallId }) => html`
      <a href=${callHref(baselineCallId)}>Baseline's call</a>
    `,
  },
];

function Result({ check: { result, summary, notes, headings, rows, worseScenarios, worseScenarioCount } }) {
  const { title, tone, icon } = LOOKS[result];
  const shown =
    worseScenarios.length < worseScenarioCount
      ? `The first ${worseScenarios.length} of ${count(worseScenarioCount)}. `
      : "";
  return html`
    <${Notice} tone=${tone} icon=${icon}>
      <strong>${title}:</strong>
      ${" "}${summary}
    <//>
    ${
      rows.length > 0 &&
      html`
        <${Card}
          flush
          title="Goals and monitors"
          about=${[...notes, "The smallest drop is the least worsening that this many calls would catch about 4 times in 5."].join(" ")}
        >
          <${Table}
            label="Goals and monitors"
            rows=${rows.map((row) => ({ ...row, id: row.measure.key }))}
            columns=${rowColumns(headings)}
          />
        <//>
      `
    }
    ${
      worseScenarios.length > 0 &&
      html`
        <${Card}
          flush
          title="Scenarios that got worse"
          about="${shown}Any one of them may be chance. Open one to read the candidate's call."
        >
          <${Table}
            label="Scenarios that got worse"
            rows=${worseScenarios.map((worse) => ({ ...worse, name: `${worse.measure.key} ${worse.scenario}` }))}
            columns=${WORSE_COLUMNS}
            link=${({ candidateCallId }) => callHref(candidateCallId)}
          />
        <//>
      `
    }
  `;
}

/** `aftercall check` links here with its floors and filters, so that the page says what the build said. */
function parsed(options) {
  try {
    return JSON.parse(options ?? "{}");
  } catch {
    return { unreadableOptions: options };
  }
}

export function TestResultsPage({ id, label }) {
  const params = useParams();
  const tested = useQuery(TESTED, { id });
  const versions = tested.data?.testedVersions.map(({ version }) => version) ?? [];
  const others = versions.filter((version) => version.label !== label);
  const baseline = params.baseline ?? (others.find(({ deployed }) => deployed) ?? others[0])?.label ?? NO_BASELINE;
  const input = {
    ...parsed(params.options),
    agentId: id,
    candidate: label,
    baseline: baseline === NO_BASELINE ? null : baseline,
  };
  const check = useQuery(CHECK, { input }, { skip: !tested.data });
  const choices = new Set([...others.map((version) => version.label), baseline, NO_BASELINE]);
  return html`
    <${Page}
      title="Test results of ${label}"
      trail=${[
        ["Agents", ["agents"]],
        [id, ["agents", id, "versions"]],
      ]}
      badges=${html`
        <${DraftChip} version=${versions.find((version) => version.label === label)} />
      `}
      actions=${html`
        <span class="muted">Compared with</span>
        <${Select}
          label="Baseline"
          value=${baseline}
          options=${[...choices].map((choice) => [choice, choice === NO_BASELINE ? "No baseline" : choice])}
          onChange=${(baseline) => setParams({ baseline })}
        />
      `}
    >
      ${
        params.options &&
        html`
          <${Notice}
            action=${html`
              <${Button} href=${here({ options: null })}>Remove them<//>
            `}
          >
            This link holds the limits and filters that <code>aftercall check</code> was run with.
          <//>
        `
      }
      <${Loaded} query=${tested.data ? check : tested}>
        ${({ versionCheck }) => html`
          <${Result} check=${versionCheck} />
        `}
      <//>
    <//>
  `;
}
