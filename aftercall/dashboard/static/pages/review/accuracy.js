/** What the drawn labels say of the judge. */
import { ScriptedChip } from "../../components/chips.js";
import { SHARED, useFilters } from "../../components/filters.js";
import { Meter } from "../../components/graphics.js";
import { Facts } from "../../components/page.js";
import { gql } from "../../lib/api.js";
import { count, percent, plural, score } from "../../lib/format.js";
import { html } from "../../lib/preact.js";

gql`fragment Labels on ReviewCounts { reviewedCount agreedCount skippedCount }`;

export const ACCURACY = gql`query Accuracy($scope: ScopeInput!, $judgeId: ID, $filter: SessionFilter) {
  judgeAccuracy(scope: $scope, judgeId: $judgeId, filter: $filter) {
    judge { model } judges { id model description judgedCount }
    judgeRate minLabels suggestedLabels saidYes { ...Labels } saidNo { ...Labels }
    estimate { correctedRate interval { low high } sensitivity specificity kappa }
  }
}`;

/** Labels are over all time, so the range does not apply to them. */
export const useReviewFilters = ({ agentId }) =>
  useFilters({ agentId, only: SHARED.filter((name) => name !== "range") });

/** The words for yes and no. */
export const answerWords = (scope) => (scope.monitorId ? ["Flagged", "Clear"] : ["Met", "Unmet"]);

const Labels = ({ word, labels, target }) => html`
  <div class="labels">
    <div class="row">
      <span class="grow">Judge said ${word.toLowerCase()}</span>
      <small>
        ${labels.reviewedCount ? `${count(labels.agreedCount)} of ${plural(labels.reviewedCount, "label")} agree` : "No labels"}
      </small>
    </div>
    <${Meter} share=${labels.reviewedCount / target} />
  </div>
`;

function Estimate({ estimate, judgeRate, yes, no }) {
  const explained = (figure, meaning) => html`
    <strong>${figure}</strong>
    ${" "}
    <small>${meaning}</small>
  `;
  return html`
    <div>
      <p class="muted">Corrected rate</p>
      <p class="figure">${percent(estimate.correctedRate)}</p>
      <small>
        95% interval: ${percent(estimate.interval.low)} to ${percent(estimate.interval.high)}. The judge alone
        says ${percent(judgeRate)}.
      </small>
    </div>
    <${Facts}
      facts=${[
        ["Sensitivity", explained(percent(estimate.sensitivity), `of truly ${yes.toLowerCase()} calls`)],
        ["Specificity", explained(percent(estimate.specificity), `of truly ${no.toLowerCase()} calls`)],
        ["Kappa", explained(score(estimate.kappa), "1 is perfect, 0 is chance")],
      ]}
    />
  `;
}

export function Accuracy({ scope, accuracy }) {
  const { judge, judgeRate, estimate, saidYes, saidNo, minLabels, suggestedLabels } = accuracy;
  const [yes, no] = answerWords(scope);
  const target = estimate ? suggestedLabels : minLabels;
  const skipped = saidYes.skippedCount + saidNo.skippedCount;
  if (!judge)
    return html`
      <p class="muted">There are no verdicts to check yet.</p>
    `;
  return html`
    ${
      estimate
        ? html`
            <${Estimate} estimate=${estimate} judgeRate=${judgeRate} yes=${yes} no=${no} />
          `
        : html`
            <p class="muted">
              An estimate needs ${2 * minLabels} labels, or every call if there are fewer. The queue draws ${minLabels} for each
              of the judge's answers. Aim for ${2 * suggestedLabels}.
            </p>
          `
    }
    <${Labels} word=${yes} labels=${saidYes} target=${target} />
    <${Labels} word=${no} labels=${saidNo} target=${target} />
    <small>
      Over all time, from drawn calls
      only.${skipped > 0 && ` ${count(skipped)} skipped; skipping hard calls flatters the judge.`} ${" "}
      <${ScriptedChip} model=${judge.model} />
    </small>
  `;
}
