import { ActionButton } from "../components/controls.js";
import { Notice } from "../components/states.js";
import { download } from "../lib/api.js";
import { html, useEffect, useState } from "../lib/preact.js";

/** An audio element cannot send the token, so the file is fetched first, and only when asked for. */
export function Recording({ path }) {
  const [source, setSource] = useState(null);
  const [unplayable, setUnplayable] = useState(false);
  useEffect(() => () => source && URL.revokeObjectURL(source), [source]);
  if (unplayable) {
    return html`
      <${Notice} tone="warn">
        This browser cannot play the recording.${" "}
        <a href=${source} download="recording.ogg">Download it</a>
        .
      <//>
    `;
  }
  if (source)
    return html`
      <audio controls autoplay aria-label="Recording" src=${source} onError=${() => setUnplayable(true)} />
    `;
  return html`
    <${ActionButton} icon="play" action=${async () => setSource(URL.createObjectURL(await download(path)))}>
      Play recording
    <//>
  `;
}
