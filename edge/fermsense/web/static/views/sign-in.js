// Asks for the node's password.
import { post } from "../lib/api.js";
import { t } from "../lib/language.js";
import { refresh } from "../lib/live.js";
import { html, useState } from "../lib/preact.js";
import { Button, Notice } from "../parts/basics.js";

export function SignIn() {
  const [{ busy, error }, setProgress] = useState({});
  function onSubmit(event) {
    event.preventDefault();
    setProgress({ busy: true });
    post("login", { password: event.target.elements.password.value })
      .then(refresh)
      .then(() => setProgress({}), (error) => setProgress({ error }));
  }
  return html`
    <form class="card sign-in" onSubmit=${onSubmit}>
      <h1>${t("Sign in", "登录")}</h1>
      <input type="text" autocomplete="username" value="fermsense" readonly hidden />
      <label class="field">
        <span>${t("Password", "密码")}</span>
        <input name="password" type="password" autocomplete="current-password" maxlength="200" required autofocus />
      </label>
      ${error && html`<${Notice} tone="critical">${error.message}<//>`}
      <${Button} type="submit" kind="primary" disabled=${busy}>${t("Sign in", "登录")}<//>
    </form>`;
}
