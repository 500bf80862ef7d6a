import { Button } from "../components/controls.js";
import { Failure } from "../components/states.js";
import { gql, request } from "../lib/api.js";
import { me } from "../lib/me.js";
import { html, useEffect, useLayoutEffect, useState } from "../lib/preact.js";
import { savedToken, signOut } from "../lib/token.js";

const ME = gql`query Me { me { name tokenId role accountId rights } }`;
const RETRY_MS = 3000;

/** Draws its children once the server has said what the token may do. */
export function SignedIn({ children }) {
  const [{ isKnown, error }, setState] = useState({});
  function ask() {
    request(ME).then(
      (data) => {
        me.set(data.me);
        setState({ isKnown: true });
      },
      (error) => setState({ error }),
    );
  }
  useLayoutEffect(ask, []);
  useEffect(() => {
    const timer = error && setTimeout(ask, RETRY_MS);
    return () => clearTimeout(timer);
  }, [error]);
  if (isKnown) return children;
  const leave = html`
    <${Button} onClick=${signOut}>Sign out<//>
  `;
  return html`
    <main class="sign-in"><${Failure} error=${error} action=${savedToken() && leave} /></main>
  `;
}
