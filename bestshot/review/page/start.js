// Shows the view that the address names.

const views = { shots: galleryView, shot: shotView, zones: zonesView, label: labelView };
let shown = new AbortController();

async function route() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [name, argument = ""] = location.hash.slice(1).split("/");
  const tab = name === "zones" || name === "label" ? name : "shots";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  let content;
  try {
    content = await (Object.hasOwn(views, name) ? views[name] : galleryView)(decodeURIComponent(argument), signal);
  } catch (error) {
    content = notice("This cannot be shown", error.message, " ", el("a", { href: "#shots" }, "Go to the shots"));
  }
  if (!signal.aborted) document.querySelector("main").replaceChildren(...[content].flat());
}

addEventListener("hashchange", route);
route();
