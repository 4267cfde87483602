// Shows the view that the address names.

const views = { shots: galleryView, shot: shotView, people: peopleView, person: personView, search: searchView, zones: zonesView, label: labelView, tracks: tracksView };
const TABS = { shot: "shots", person: "people", tracks: "label" };
const scrolls = new Map();
let shown = new AbortController(), settled = false;

// A view opens at its top, unless the user comes back to it.
async function route(event) {
  shown.abort();
  const { signal } = (shown = new AbortController()), top = (history.state?.seen && scrolls.get(location.hash)) || 0;
  if (/#(shots|$)/.test(event?.oldURL)) sessionStorage.gallery = new URL(event.oldURL).hash || "#shots";
  settled = false;
  warn(null);
  let content, name = "shots";
  try {
    const { view, argument } = here();
    if (Object.hasOwn(views, view)) name = view;
    content = await views[name](argument, signal);
  } catch (error) {
    content = notice("This cannot be shown", error.message, " ", el("a", { href: "#shots" }, "Go to the shots"));
  }
  if (signal.aborted) return;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${TABS[name] ?? name}` ? "page" : null;
  document.querySelector("main").replaceChildren(...[content].flat(2));
  scrollTo(0, top);
  settled = true;
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  if (!settled) return;
  scrolls.set(location.hash, scrollY);
  if (!history.state?.seen) history.replaceState({ seen: true }, "");
});
addEventListener("hashchange", route);
route();
