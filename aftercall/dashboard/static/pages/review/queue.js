/** The review queue: one drawn call at a time, answered from the keyboard. */
import { CallFacts } from "../../call/call.js";
import { SUBMIT_REVIEW } from "../../call/review.js";
import { Transcript } from "../../call/transcript.js";
import { findings, LoneVerdict } from "../../call/verdicts.js";
import { citeOf } from "../../components/calls.js";
import { isStale } from "../../components/conflict.js";
import { Button } from "../../components/controls.js";
import { Filter, FilterBar } from "../../components/filters.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Failure, Loaded, Notice } from "../../components/states.js";
import { gql, mutate } from "../../lib/api.js";
import { plural } from "../../lib/format.js";
import { useKeys } from "../../lib/keys.js";
import { html, useState } from "../../lib/preact.js";
import { useAction, useLoad, useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { describe, MONITOR_SETUP } from "../monitors/check.js";
import { ACCURACY, Accuracy, answerWords, useReviewFilters } from "./accuracy.js";

// A reviewer is told neither the version nor the system prompt, as the judge is not.
const DRAW = gql`mutation Draw($scope: ScopeInput!, $judgeId: ID, $filter: SessionFilter) {
  reviewDraw(scope: $scope, judgeId: $judgeId, filter: $filter) {
    session { ...CallFacts ...Turns ...Verdicts } userErrors { message }
  }
}`;
const SKIP = gql`mutation Skip($input: VerdictInput!) { reviewSkip(input: $input) { userErrors { ...Mistake } } }`;
const UNSKIP = gql`mutation Unskip($input: VerdictInput!) { reviewUnskip(input: $input) { userErrors { ...Mistake } } }`;
const UNDO = gql`mutation UndoReview($input: VerdictInput!, $version: String) {
  reviewUndo(input: $input, version: $version) { userErrors { ...Mistake } }
}`;
const QUIET = { quiet: true };
const NONE_LEFT = html`
  <${Card}>
    <${Empty} icon="check" title="No call is left to draw">New calls join the queue as they are judged.<//>
  <//>
`;

/** The judge's answer stays hidden until asked for, since people lean towards an answer that they have seen. */
function Question({ call, scope, wording, onAnswer, onSkip }) {
  const [isShown, setShown] = useState(false);
  const finding = findings(call).find(({ id }) => id === citeOf(scope));
  const [yes, no] = answerWords(scope);
  const actions = [
    ["y", yes, () => onAnswer(1, finding.verdict.reviewVersion)],
    ["n", no, () => onAnswer(0, finding.verdict.reviewVersion)],
    ["s", "Skip", onSkip, "quiet"],
    ["v", isShown ? "Hide the judge" : "Show the judge", () => setShown(!isShown), "quiet"],
  ];
  // A key that is held down must not label calls that nobody has read.
  const keys = actions.map(([key, , act]) => [key, (event) => event.repeat || act()]);
  useKeys(Object.fromEntries(keys));
  return html`
    <section class="card queue" aria-label="Call ${call.id}">
      <div class="question stack">
        <p dir="auto">${wording ?? (finding.description || finding.name)}</p>
        <div class="row">
          ${actions.map(
            ([key, text, act, kind]) => html`
              <${Button} kind=${kind} aria-keyshortcuts=${key} onClick=${act}>
                ${text}
                <kbd aria-hidden="true">${key}</kbd>
              <//>
            `,
          )}
        </div>
      </div>
      <${CallFacts} call=${call} />
      <div class="card-body stack">
        ${
          isShown &&
          html`
            <${LoneVerdict} title="The judge's answer" look=${finding.look} verdict=${finding.verdict} />
          `
        }
        <${Transcript} call=${call} cited=${isShown ? finding.verdict.turns : []} tone=${finding.look.tone} />
      </div>
    </section>
  `;
}

/** `undo` takes the step back, if it can be. */
function Last({ last: { text, tone, undo }, onUndo }) {
  const button = html`
    <${Button} onClick=${onUndo}>
      Undo
      <kbd aria-hidden="true">u</kbd>
    <//>
  `;
  return html`
    <${Notice} tone=${tone} action=${undo && button}><span role="status">${text}</span><//>
  `;
}

/** What to say of a step that came too late. The queue moves on, or the call would block it. */
function tooLate(error) {
  if (isStale(error)) return { tone: "warn", text: "Someone else has just reviewed that call. Their answer stands." };
  if (error.code === "NOT_FOUND") return { tone: "warn", text: "That call or its verdict no longer exists." };
  throw error;
}

function JudgeFilter({ judges }) {
  const text = ({ model, description, judgedCount }) =>
    [model || "Rule", plural(judgedCount, "call"), description].filter(Boolean).join(" · ");
  return (
    judges?.length > 1 &&
    html`
      <${Filter}
        name="judge"
        label="Judge"
        blank="The newest judge"
        options=${judges.map((judge) => [judge.id, text(judge)])}
      />
    `
  );
}

/** For an agent's goal, or else for the monitor `id`. */
export function QueuePage({ id, name }) {
  const subject = name ? { goalName: name } : { monitorId: id };
  const scope = name ? { ...subject, agentId: id } : subject;
  const filters = useReviewFilters(scope);
  const variables = { scope, judgeId: useParams().judge, filter: filters.filter };
  const [{ round, last }, setProgress] = useState({ round: 0, last: null });
  const { run, error } = useAction();
  const monitor = useQuery(MONITOR_SETUP, { id }, { skip: !!name }).data?.monitor;
  // Drawing again gives the same call until it is answered, so it is as safe to repeat as a query.
  const drawn = useLoad(() => mutate(DRAW, variables, QUIET), JSON.stringify([variables, round]));
  const accuracy = useQuery(ACCURACY, variables, { round });

  const input = { sessionId: drawn.data?.session?.id, ...subject };
  /** `change` gives what to say of it. Nothing is taken while the next call is on its way. */
  const step = (change) =>
    drawn.stale ||
    run(async () => {
      setProgress({ round: round + 1, last: await change().catch(tooLate) });
      scrollTo(0, 0);
    });
  const answer = (value, seen) =>
    step(async () => {
      const { review, version } = await mutate(SUBMIT_REVIEW, { input: { ...input, value }, version: seen }, QUIET);
      const word = answerWords(scope)[1 - value].toLowerCase();
      return {
        text: `You said ${word}. The judge ${review.agrees ? "agreed" : "disagreed"}.`,
        tone: review.agrees ? "good" : "warn",
        undo: () => mutate(UNDO, { input, version }, QUIET),
      };
    });
  const skip = () =>
    step(async () => {
      await mutate(SKIP, { input }, QUIET);
      return { text: "You skipped that call.", undo: () => mutate(UNSKIP, { input }, QUIET) };
    });
  const undo = () => last?.undo && step(async () => void (await last.undo()));
  useKeys({ u: undo });

  return html`
    <${Page}
      title=${name ?? monitor?.name ?? "Monitor"}
      trail=${[["Review", ["review"]]]}
      badges=${
        name &&
        html`
          <code class="muted">${id}</code>
        `
      }
      actions=${html`
        <${JudgeFilter} judges=${accuracy.data?.judgeAccuracy.judges} />
      `}
    >
      <${FilterBar} filters=${filters} />
      <${Failure} error=${error} />
      <div class="columns aside">
        <div class="stack">
          <${Loaded} query=${drawn} missing=${NONE_LEFT}>
            ${({ session }) => html`
              <${Question}
                key=${session.id}
                call=${session}
                scope=${scope}
                wording=${monitor && describe(monitor)}
                onAnswer=${answer}
                onSkip=${skip}
              />
            `}
          <//>
        </div>
        <div class="stack">
          <${Card} title="The judge's accuracy">
            <${Loaded} query=${accuracy}>
              ${(data) => html`
                <${Accuracy} scope=${scope} accuracy=${data.judgeAccuracy} />
              `}
            <//>
          <//>
          ${
            last &&
            html`
              <${Last} last=${last} onUndo=${undo} />
            `
          }
        </div>
      </div>
    <//>
  `;
}
