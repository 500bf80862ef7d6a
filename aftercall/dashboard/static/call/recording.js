import { ActionButton } from "../components/controls.js";
import { Icon } from "../components/icon.js";
import { Notice } from "../components/states.js";
import { toast } from "../components/toast.js";
import { download } from "../lib/api.js";
import { html, useEffect, useRef, useState } from "../lib/preact.js";

/** For the path of each recording on show, how to play it from some second. */
const players = new Map();

/** An audio element cannot send the token, so the file is fetched first, and only when asked for. */
export function Recording({ path }) {
  const [source, setSource] = useState(null);
  const [unplayable, setUnplayable] = useState(false);
  const audio = useRef(null);
  const fetching = useRef(null);
  const wanted = useRef(0);
  async function playFrom(seconds) {
    wanted.current = seconds;
    if (audio.current) return seek();
    fetching.current ??= download(path)
      .then((file) => setSource(URL.createObjectURL(file)))
      .finally(() => (fetching.current = null));
    await fetching.current;
  }
  function seek() {
    audio.current.currentTime = wanted.current;
    audio.current.play().catch(() => {}); // A pause interrupts it, and the element itself reports other failures.
  }
  useEffect(() => {
    players.set(path, playFrom);
    return () => players.delete(path);
  }, [path]);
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
      <audio
        controls
        aria-label="Recording"
        ref=${audio}
        src=${source}
        onLoadedMetadata=${seek}
        onError=${() => setUnplayable(true)}
      />
    `;
  return html`
    <${ActionButton} needs="READ" icon="play" action=${() => playFrom(0)}>Play recording<//>
  `;
}

/** When a turn was spoken. With a recording, it is a button that plays from there. */
export function TurnTime({ call: { recordingUrl, recordingStartMs }, turn: { number, startMs } }) {
  if (startMs == null) return null;
  const seconds = Math.max(0, startMs - (recordingUrl ? recordingStartMs : 0)) / 1000;
  const time = `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  if (!recordingUrl)
    return html`
      <small class="turn-time" title="Since the call started">${time}</small>
    `;
  const play = () =>
    players
      .get(recordingUrl)?.(seconds)
      .catch((error) => toast(error.message, "bad"));
  return html`
    <button type="button" class="link turn-time" aria-label="Play from turn ${number}, at ${time}" onClick=${play}>
      <${Icon} name="play" />
      ${time}
    </button>
  `;
}
