/** Asks the judge again, after its model or a question has changed. */
import { gql } from "../lib/api.js";
import { period } from "../lib/format.js";
import { judgeModel } from "../lib/judge.js";
import { may } from "../lib/me.js";
import { html, useState } from "../lib/preact.js";
import { useSettled } from "../lib/query.js";
import { Checkbox, Field, Input, TextArea } from "./controls.js";
import { DialogButton } from "./dialog.js";
import { RunDialog } from "./runs.js";

const PREVIEW = gql`query RejudgePreview($scope: ScopeInput!, $filter: SessionFilter, $options: RejudgeOptions) {
  rejudgePreview(scope: $scope, filter: $filter, options: $options) { ...Preview }
}`;
const REJUDGE = gql`mutation Rejudge(
  $scope: ScopeInput!, $filter: SessionFilter, $options: RejudgeOptions, $previewId: ID
) {
  callsRejudge(scope: $scope, filter: $filter, options: $options, previewId: $previewId) { ...Started }
}`;

function covered(filter) {
  if (!filter) return "this experiment's calls";
  return `the calls ${period(filter)} that match this page's filters`;
}

function RejudgeDialog({ scope, filter, onClose }) {
  const [typed, setTyped] = useState("");
  const [condition, setCondition] = useState("");
  const [judgedBefore, setJudgedBefore] = useState(null);
  const description = useSettled(typed.trim());
  const when = useSettled(condition.trim());
  const about = `Among ${covered(filter)}, it replaces verdicts of another model or an older wording. Reviews stay.`;
  return html`
    <${RunDialog}
      title="Judge again"
      about=${about}
      query=${PREVIEW}
      start=${REJUDGE}
      previewOf=${(data) => data.rejudgePreview}
      variables=${{ scope, filter, options: { description: description || null, when: when || null, judgedBefore } }}
      unsettled=${description !== typed.trim() || when !== condition.trim()}
      onClose=${onClose}
    >
      ${
        scope.goalName &&
        html`
          <${Field}
            label="New wording"
            hint="Optional. A goal set on the agent changes too. For a goal in a tag, also change the tag in your code."
          >
            <${TextArea} rows="2" value=${typed} onChange=${setTyped} />
          <//>
          <${Field} label="New condition" hint="Optional, and changed likewise. Other calls become not applicable.">
            <${Input} placeholder="Only when…" value=${condition} onChange=${setCondition} />
          <//>
        `
      }
      <${Checkbox} checked=${!!judgedBefore} onChange=${(on) => setJudgedBefore(on ? new Date().toISOString() : null)}>
        Also replace verdicts that are up to date
      <//>
    <//>
  `;
}

/** It is offered only with a judge, and if the calls `haveVerdicts`. */
export function Rejudge({ haveVerdicts = true, ...props }) {
  if (!judgeModel.use() || !may("EDIT") || !haveVerdicts) return null;
  return html`
    <${DialogButton}
      icon="retry"
      dialog=${(close) => html`
        <${RejudgeDialog} onClose=${close} ...${props} />
      `}
    >
      Judge again
    <//>
  `;
}
