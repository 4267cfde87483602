// What every view uses. Text reaches the page only as text nodes and attribute values, never as markup.
"use strict";

const token = new URLSearchParams(location.search).get("token");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const encoded = encodeURIComponent;
const imageUrl = (path) => `images/${path.split("/").map(encoded).join("/")}?token=${token}`;
const given = (values) => Object.entries(values).filter(([, value]) => value !== "" && value != null);
const query = (values) => new URLSearchParams(given(values));
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
const field = (title, ...inputs) =>
  el("div", { class: "field", role: "group", "aria-label": title }, el("span", {}, title), el("span", { class: "row" }, inputs));
const notice = (title, ...text) => el("div", { class: "notice" }, el("h2", {}, title), el("p", {}, text));
const panel = (title, ...children) => el("section", { class: "panel" }, el("h2", {}, title), children);
const code = (text) => el("code", {}, text);
const muted = (...text) => el("p", { class: "muted" }, text);
const facts = (rows) => el("dl", {}, given(rows).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));

// A quality is rounded down, so that "79 and up" holds every card that shows 79.
const badge = (quality) =>
  el("span", { class: `badge ${quality >= 50 ? "good" : quality >= 25 ? "fair" : "poor"}`, title: "Quality, 0 to 100" }, Math.floor(quality));

function elapsed(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
const when = (shot) => (shot.local_time ? shot.local_time.slice(0, 19).replace("T", " ") : elapsed(shot.time));

// A failure stays until what failed has worked, so that a refresh in the background hides no other.
let alarmed = null;
function warn(message, cause = null) {
  if (!message && cause && cause !== alarmed) return;
  alarmed = message ? cause : null;
  Object.assign(document.querySelector("#alert"), { textContent: message ?? "", hidden: !message });
}

const PATIENCE = 5000;

async function request(path, method = "GET", body = undefined, signal = undefined) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": body instanceof Blob ? "application/octet-stream" : "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, signal, body: body instanceof Blob ? body : JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is bestshot review still running?");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}
const get = async (path, patience = PATIENCE) => (await request(path, "GET", undefined, AbortSignal.timeout(patience))).json();

// Wraps an action so that its failure is shown, and its success clears the last one.
const attempt = (action) => (...values) => action(...values).then(() => warn(null), (error) => warn(error.message));

// Runs an action every two seconds, one at a time, until the view is left.
async function keepFresh(action, leaving) {
  while (await new Promise((resolve) => setTimeout(() => resolve(!leaving.aborted), 2000))) {
    await action().then(() => warn(null, "refresh"), (error) => leaving.aborted || warn(error.message, "refresh"));
  }
}

// A button that shows that it is at work, and cannot be pressed twice meanwhile.
function slowButton(title, busy, action, attributes = {}) {
  const button = el("button", { ...attributes, onclick: attempt(async () => {
    Object.assign(button, { textContent: busy, disabled: true });
    await action().finally(() => Object.assign(button, { textContent: title, disabled: false }));
  }) }, title);
  return button;
}

const save = (href, download) => el("a", { href, download }).click();
