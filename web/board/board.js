// Every page works without this script. It keeps the page up to date, and fetches a ticket's diff.
"use strict";

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const localTime = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = localTime.format(new Date(time.dateTime));
}

// Changes only what differs, so that focus, typed text, a selection and an opened section all stay.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-load], input, select, textarea") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
  const spare = Map.groupBy(old.childNodes, key);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) morph(kept, node);
  }
}

async function load(box) {
  box.dataset.asked = "";
  try {
    const page = parse(await (await fetch(box.dataset.load, { headers: { Accept: "text/html" } })).text());
    box.replaceChildren(page.querySelector(".diff, .refusal"));
  } catch {
    delete box.dataset.asked;
  }
}

const loadAll = () => document.querySelectorAll("[data-load]:not([data-asked])").forEach(load);

const light = document.querySelector("#live");
let stream, doubt, retry;

function show(state) {
  light.dataset.state = light.textContent = state;
}

// A hidden tab lets go, since a browser allows only six connections to one server.
function listen() {
  stream?.close();
  clearTimeout(retry);
  if (document.hidden) return;
  stream = new EventSource(location.pathname + location.search);
  stream.onmessage = (event) => {
    const page = parse(JSON.parse(event.data));
    localise(page);
    document.title = page.title;
    morph(document.querySelector("main"), page.querySelector("main"));
    loadAll();
    doubt = clearTimeout(doubt);
    show("live");
  };
  stream.onerror = () => {
    doubt ??= setTimeout(() => show("offline"), 5000);
    if (stream.readyState === EventSource.CLOSED) retry = setTimeout(listen, 3000);
  };
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const isRepeat = event.timeStamp - form.sentAt < 3000;
  if (isRepeat || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else form.sentAt = event.timeStamp;
});

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && hasModifier) event.target.form?.requestSubmit();
  if (event.key === "/" && !hasModifier && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    document.querySelector("[type=search]")?.focus();
  }
});

localise(document);
loadAll();
if (light) {
  document.addEventListener("visibilitychange", listen);
  listen();
}
