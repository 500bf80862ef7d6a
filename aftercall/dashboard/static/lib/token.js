/** The API token, which all tabs of one browser gain and lose together. */
import { store } from "./store.js";

const TOKEN = "aftercall.token";
// It changes at each sign-out. A tab's token is good only while the tab has the same value, so a tab that was asleep or
// on another site at the time is signed out too.
const SIGNED_OUT_AT = "aftercall.signedOutAt";
const otherTabs = new BroadcastChannel(TOKEN);

export const needsToken = store(false);

const lastSignOut = () => localStorage.getItem(SIGNED_OUT_AT) ?? "";

export function savedToken() {
  if ((sessionStorage.getItem(SIGNED_OUT_AT) ?? "") !== lastSignOut()) sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
}

let hadToken = !!savedToken();

function keepInTab({ token, since }) {
  sessionStorage.setItem(SIGNED_OUT_AT, since);
  sessionStorage.setItem(TOKEN, token);
  hadToken = true;
  needsToken.set(!savedToken());
}

const offerToken = () => otherTabs.postMessage({ token: savedToken(), since: lastSignOut() });

export function saveToken(token, remember) {
  if (remember) localStorage.setItem(TOKEN, token);
  else localStorage.removeItem(TOKEN);
  keepInTab({ token, since: lastSignOut() });
  offerToken();
}

export function signOut() {
  localStorage.removeItem(TOKEN);
  localStorage.setItem(SIGNED_OUT_AT, Date.now());
  followSignOut();
}

function followSignOut() {
  if (hadToken && !savedToken()) needsToken.set(true);
}

otherTabs.onmessage = ({ data }) => {
  const isSignedIn = savedToken() && !needsToken.get();
  if (data.token && !isSignedIn) keepInTab(data);
  else if (!data.token && isSignedIn) offerToken();
};
// A tab that was opened from a link starts with no token, and asks the others for theirs.
if (!hadToken) otherTabs.postMessage({});

addEventListener("storage", followSignOut);
// The back/forward cache brings a page back as it was left, so it is left hidden, and checked before it shows again.
addEventListener("pagehide", () => (document.body.hidden = true));
addEventListener("pageshow", () => {
  followSignOut();
  queueMicrotask(() => (document.body.hidden = false));
});
