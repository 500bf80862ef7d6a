import { Button, Checkbox, Field, Input } from "../components/controls.js";
import { Failure } from "../components/states.js";
import { signIn } from "../lib/api.js";
import { html, useEffect, useRef } from "../lib/preact.js";
import { useAction, useDraft } from "../lib/query.js";
import { Brand } from "./shell.js";

export function SignIn() {
  const [{ token, remember }, change, field] = useDraft({ token: "", remember: false });
  const { run, busy, error } = useAction();
  const form = useRef(null);
  useEffect(() => {
    document.title = "Sign in · aftercall";
    form.current.elements[0].focus();
  }, []);
  function submit(event) {
    event.preventDefault();
    run(() => signIn(token.trim(), remember));
  }
  return html`
    <main class="sign-in">
      <form class="card card-body stack" ref=${form} onSubmit=${submit}>
        <${Brand} />
        <h1>Sign in</h1>
        <${Field} label="API token" hint="The token that an admin gave you, or the server's AFTERCALL_API_TOKEN.">
          <${Input}
            type="password"
            autocomplete="current-password"
            required
            pattern="[ -~]+"
            title="A token has only ASCII characters."
            ...${field("token")}
          />
        <//>
        <${Checkbox} checked=${remember} onChange=${(remember) => change({ remember })}>
          Stay signed in on this device
        <//>
        <${Failure} error=${error} />
        <${Button} type="submit" kind="primary" busy=${busy}>Sign in<//>
      </form>
    </main>
  `;
}
