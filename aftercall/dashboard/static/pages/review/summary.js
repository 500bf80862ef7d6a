import { Stat } from "../../components/page.js";
import { gql } from "../../lib/api.js";
import { percent } from "../../lib/format.js";
import { may } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useReviewFilters } from "./accuracy.js";
import { queueHref } from "./list.js";

const CORRECTED = gql`query CorrectedRate($scope: ScopeInput!, $filter: SessionFilter) {
  judgeAccuracy(scope: $scope, filter: $filter) { estimate { correctedRate interval { low high } } }
}`;

/** The rate that allows for the judge's mistakes, or the way to get one. */
export function CorrectedStat({ scope }) {
  if (!may("READ_ALL")) return null;
  const { filter } = useReviewFilters(scope);
  const estimate = useQuery(CORRECTED, { scope, filter }).data?.judgeAccuracy.estimate;
  const interval =
    estimate &&
    `${percent(estimate.interval.low)} to ${percent(estimate.interval.high)} of judged calls, over all time. `;
  const note = html`
    ${interval}
    <a href=${queueHref(scope)}>${estimate ? "Review more" : "Review some calls"}</a>
    ${!estimate && " to find out"}
  `;
  return html`
    <${Stat} label="Corrected by reviews" value=${percent(estimate?.correctedRate)} note=${may("EDIT") ? note : (interval ?? "Too few calls have been reviewed")} />
  `;
}
