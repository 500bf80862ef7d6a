import { Chip, Moment } from "../../components/chips.js";
import { Button } from "../../components/controls.js";
import { ConfirmButton, DeleteButton } from "../../components/dialog.js";
import { Card, CountLink, Facts, NotFound, Page } from "../../components/page.js";
import { ActiveRuns, isRunning, RunOutcome, RunProgress } from "../../components/progress.js";
import { RunButton } from "../../components/runs.js";
import { Loaded, Notice } from "../../components/states.js";
import { gql, mutate } from "../../lib/api.js";
import { describeDimension } from "../../lib/dimensions.js";
import { agentName, count, percent, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href } from "../../lib/router.js";
import { armCallsHref } from "./arm-calls.js";
import { Decision } from "./decision.js";
import { ArmName, Results } from "./results.js";

gql`fragment ExperimentSetup on Experiment {
  id name description startsAt dimensions { key values } changeKeys armA { ...ArmSetup } armB { ...ArmSetup }
}`;

const EXPERIMENT = gql`query Experiment($id: ID!) {
  experiment(id: $id) {
    ...ExperimentSetup status endsAt armA { sessionCount } armB { sessionCount }
    advice { decision summary } results { ...Result } latestRun { ...Run } coverage { weakest unjudgedCalls unjudgeableCalls }
    changes { at description } snapshots { at rows { name summary } }
  }
}`;
const MISSING = gql`query ExperimentMissing($id: ID!) { experiment(id: $id) { coverage { nextRun { ...Preview } } } }`;
const EVALUATE = gql`mutation EvaluateExperiment($id: ID!, $previewId: ID) {
  experimentEvaluateMissing(id: $id, previewId: $previewId) { experiment { latestRun { id } } userErrors { ...Mistake } }
}`;
const CONCLUDE = gql`mutation Conclude($id: ID!) { experimentConclude(id: $id) { userErrors { message } } }`;
const REOPEN = gql`mutation Reopen($id: ID!) { experimentReopen(id: $id) { userErrors { message } } }`;
const DELETE = gql`mutation DeleteExperiment($id: ID!) { experimentDelete(id: $id) { userErrors { message } } }`;

export const ExperimentState = ({ experiment }) =>
  experiment.status === "RUNNING"
    ? html`
        <${Chip} tone="info" icon="play">Running<//>
      `
    : html`
        <${Chip} icon="check">Concluded<//>
      `;

function Actions({ experiment: { id, status } }) {
  return html`
    <${DeleteButton}
      what="experiment"
      consequence="Its calls, monitors and verdicts stay."
      mutation=${DELETE}
      id=${id}
      back=${["experiments"]}
    />
    <${Button} needs="EDIT" icon="edit" href=${href(["experiments", id, "edit"])}>Edit<//>
    ${
      status === "RUNNING"
        ? html`
            <${ConfirmButton}
              key="conclude"
              kind="primary"
              question="Conclude this experiment?"
              submit="Conclude now"
              action=${() => mutate(CONCLUDE, { id })}
              consequence="The window ends now, and the results are recorded as they stand. Later edits to its monitors and goals will not change them. You can reopen it."
            >
              Conclude
            <//>
          `
        : html`
            <${ConfirmButton}
              key="reopen"
              question="Reopen this experiment?"
              submit="Reopen now"
              action=${() => mutate(REOPEN, { id })}
              consequence="The window's end is cleared, so the calls that started since then count too."
            >
              Reopen
            <//>
          `
    }
  `;
}

/** A monitor that is off, or that has changed since the conclusion, gives its row no more verdicts. */
const isClosed = ({ endsAt }, { monitor, definitionChange }) =>
  monitor && (!monitor.enabled || (endsAt && definitionChange));

/** Coverage says nothing of an arm that has no eligible calls. */
function withoutCalls({ results, ...arms }) {
  for (const side of ["armA", "armB"]) {
    const { label, sessionCount } = arms[side];
    const row = results.find((row) => !row[side].eligible);
    if (!sessionCount) return `${label} has no calls in the window.`;
    if (row) return `No call of ${label} is eligible for ${row.name}.`;
  }
}

function Coverage({ experiment }) {
  const { id, coverage, latestRun, results } = experiment;
  const { weakest, unjudgedCalls, unjudgeableCalls } = coverage;
  if (isRunning(latestRun))
    return html`
      <${RunProgress} run=${latestRun} />
    `;
  const lacking = withoutCalls(experiment);
  if (!unjudgedCalls && lacking)
    return html`
      <${Notice} tone="warn">${lacking}<//>
    `;
  if (!unjudgedCalls)
    return (
      weakest != null &&
      html`
        <${Notice} tone="good">The judge has answered every question about these calls.<//>
      `
    );
  const incomplete = results.filter(({ armA, armB }) => armA.judged + armB.judged < armA.eligible + armB.eligible);
  const closed = incomplete.filter((row) => isClosed(experiment, row)).map(({ name }) => name);
  const canHelp = unjudgedCalls > unjudgeableCalls && closed.length < incomplete.length;
  const evaluate = html`
    <${RunButton}
      title="Evaluate missing calls"
      about="It judges only what is missing: one judge run for each call and missing monitor or goal."
      query=${MISSING}
      start=${EVALUATE}
      variables=${{ id }}
      previewOf=${(data) => data.experiment.coverage.nextRun}
    />
  `;
  return html`
    <${Notice} tone=${canHelp ? "warn" : "info"} action=${canHelp && evaluate}>
      <strong>${lacking ?? `The weakest arm's coverage is ${percent(weakest)}.`}</strong>
      ${` ${plural(unjudgedCalls, "call is", "calls are")} unjudged.`}
      ${unjudgeableCalls > 0 && ` ${unjudgedCalls > unjudgeableCalls ? count(unjudgeableCalls) : "Those"} cannot be judged, as when there is no transcript.`}
      ${closed.length > 0 && ` Nothing more is judged for a monitor that is off or has changed: ${closed.join(", ")}.`}
    <//>
  `;
}

function Setup({ experiment: { armA, armB, dimensions, startsAt, endsAt } }) {
  const version = ({ id, label, agent }) => html`
    <${Chip} href=${href(["agents", agent.id, "versions"], { b: id })}>${agentName(agent)} · ${label}<//>
  `;
  const arm = (side, { label, promptVersions, sessionCount }) => html`
    <div class="stat">
      <dt><${ArmName} side=${side} label=${label} /></dt>
      <dd class="chips">
        ${promptVersions.map(version)}
        <span class="muted">
          <${CountLink} calls=${sessionCount} href=${armCallsHref(side)}>${sessionCount === 1 ? "call" : "calls"}<//>
        </span>
      </dd>
    </div>
  `;
  return html`
    <dl class="stats setup" aria-label="Setup">
      ${arm("A", armA)}${arm("B", armB)}
      ${
        dimensions.length > 0 &&
        html`
          <div class="stat">
            <dt>Only calls with</dt>
            <dd class="chips">
              ${dimensions.map(describeDimension).map(
                (text) => html`
                  <${Chip} title=${text}>${text}<//>
                `,
              )}
            </dd>
          </div>
        `
      }
      <div class="stat">
        <dt>Window</dt>
        <dd>
          <${Moment} time=${startsAt} />
          ${" to "}
          ${
            endsAt
              ? html`
                  <${Moment} time=${endsAt} />
                `
              : "now"
          }
        </dd>
      </div>
    </dl>
  `;
}

function History({ experiment: { changes, snapshots } }) {
  const standing = ({ at, rows }) => ({
    at,
    description: rows.map(({ name, summary }) => `${name}: ${summary}`).join("\n"),
  });
  const events = [...changes, ...snapshots.map(standing)].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const facts = events.map(({ at, description }) => [
    html`
      <${Moment} time=${at} />
    `,
    description,
  ]);
  return (
    events.length > 0 &&
    html`
      <${Card} title="History" about="Changes to the setup, and the results at each conclusion.">
        <${Facts} facts=${facts} />
      <//>
    `
  );
}

export function ExperimentPage({ id }) {
  const query = useQuery(EXPERIMENT, { id }, { every: (data) => isRunning(data.experiment?.latestRun) && 1 });
  const experiment = query.data?.experiment;
  if (experiment === null)
    return html`
      <${NotFound} what="experiment" />
    `;
  return html`
    <${Page}
      title=${experiment?.name ?? "Experiment"}
      trail=${[["Experiments", ["experiments"]]]}
      about=${experiment?.description}
      badges=${
        experiment &&
        html`
          <${ExperimentState} experiment=${experiment} />
        `
      }
      actions=${
        experiment &&
        html`
          <${Actions} experiment=${experiment} />
        `
      }
    >
      <${ActiveRuns} kinds=${["REJUDGE"]} />
      <${RunOutcome} run=${experiment?.latestRun} />
      <${Loaded} query=${query}>
        ${() =>
          [Decision, Setup, Coverage, Results, History].map(
            (part) => html`
              <${part} experiment=${experiment} />
            `,
          )}
      <//>
    <//>
  `;
}
