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

const imageUrl = (path) => `images/${path.split("/").map(encodeURIComponent).join("/")}?token=${token}`;
const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value !== "" && value != null));
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const field = (title, ...inputs) => el("label", { class: "field" }, el("span", {}, title), el("span", { class: "row" }, inputs));
const notice = (title, ...text) => el("div", { class: "notice" }, el("h2", {}, title), el("p", {}, text));
const badge = (quality) =>
  el("span", { class: `badge ${quality >= 50 ? "good" : quality >= 25 ? "fair" : "poor"}`, title: "Quality, 0 to 100" }, quality.toFixed(0));

function elapsed(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
const when = (shot) => (shot.local_time ? shot.local_time.slice(0, 19).replace("T", " ") : elapsed(shot.time));

function warn(message) {
  Object.assign(document.querySelector("#alert"), { textContent: message ?? "", hidden: !message });
}

async function request(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is bestshot review still running?");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}
const get = async (path) => (await request(path)).json();

// Wraps an action so that its failure is shown, and its success clears the last one.
const attempt = (action) => (...values) => action(...values).then(() => warn(null), (error) => warn(error.message));
