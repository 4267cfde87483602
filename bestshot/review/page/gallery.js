// The gallery. Its filters outlive a visit to a shot.

const filters = { source: "", since: "", until: "", min_quality: "", max_quality: "", order: "newest" };
const PAGE = 60;

function card(shot) {
  return el("a", { class: "card", href: `#shot/${encodeURIComponent(shot.id)}` },
    el("img", { src: imageUrl(shot.face), alt: `A face from ${shot.source}`, loading: "lazy" }),
    badge(shot.quality),
    shot.event !== "final" && el("span", { class: "live" }, "in view"),
    el("strong", {}, when(shot).split(" ").pop(), el("span", {}, shot.local_time?.slice(0, 10))),
    el("small", { title: shot.source }, shot.source.split("/").pop() || shot.source));
}

function cameraChip({ name, camera }) {
  const state = camera.up ? `up, lag ${camera.lag.toFixed(1)} s` : `down: ${(camera.error ?? "connecting").split(";")[0]}`;
  return el("li", { class: camera.up ? "up" : "down" }, el("strong", {}, name), state);
}

async function galleryView(_argument, leaving) {
  const grid = el("div", { class: "grid" }), empty = el("div"), total = el("p", { class: "total" });
  const cameras = el("ul", { class: "cameras" }), cards = new Map();
  let offset = 0, asked = 0;

  const refresh = async () => {
    const mine = ++asked;
    const [page, sources] = await Promise.all([get(`shots?${query({ ...filters, offset, limit: PAGE })}`), get("sources")]);
    if (mine !== asked) return;
    // Cards are reused, so that a refresh neither flickers nor takes the focus away.
    const shown = new Map(page.shots.map((shot) => {
      const key = `${shot.id}.${shot.revision}`;
      return [key, cards.get(key) ?? card(shot)];
    }));
    if ([...shown.keys()].join() !== [...cards.keys()].join()) grid.replaceChildren(...shown.values());
    cards.clear();
    shown.forEach((node, key) => cards.set(key, node));
    const range = page.total > PAGE ? `${(offset + 1).toLocaleString()}–${(offset + shown.size).toLocaleString()} of ` : "";
    total.textContent = range + counted(page.total, "shot");
    pager.hidden = page.total <= PAGE && !offset;
    previous.disabled = !offset;
    next.disabled = offset + PAGE >= page.total;
    cameras.replaceChildren(...sources.filter((each) => each.camera).map(cameraChip));
    if (source.length !== sources.length + 1) {
      source.replaceChildren(new Option("All sources", ""), ...sources.map(({ name }) => new Option(name, name)));
      source.value = filters.source;
    }
    const dated = filters.since || filters.until ? " A time of day matches only shots whose recording time is known." : "";
    empty.replaceChildren(page.total ? "" : sources.some((each) => each.shots)
      ? notice("No shots match", "Try a wider filter." + dated)
      : notice("No shots yet", "They appear here as soon as ", el("code", {}, "bestshot run"), " finds someone."));
  };

  const control = (tag, name, attributes, ...children) => {
    const node = el(tag, { name, ...attributes, oninput: attempt(async () => {
      if (!node.checkValidity()) return;
      [filters[name], offset] = [node.value, 0];
      await refresh();
    }) }, children);
    node.value = filters[name];
    return node;
  };
  const turn = (title, step) => el("button", { onclick: attempt(async () => {
    offset += step;
    await refresh();
    scrollTo(0, 0);
  }) }, title);
  const source = control("select", "source", {}, new Option("All sources", ""));
  const quality = { type: "number", min: 0, max: 100, step: "any" };
  const [previous, next] = [turn("Previous", -PAGE), turn("Next", PAGE)];
  const pager = el("div", { class: "row pager" }, previous, next);

  await refresh();
  const timer = setInterval(attempt(refresh), 2000);
  leaving.addEventListener("abort", () => clearInterval(timer));
  if (leaving.aborted) clearInterval(timer);
  return [
    cameras,
    el("div", { class: "toolbar" },
      field("Source", source),
      field("Order", control("select", "order", {}, new Option("Newest first", "newest"), new Option("Best first", "best"))),
      field("Time of day", control("input", "since", { type: "time", "aria-label": "From" }), "to",
        control("input", "until", { type: "time", "aria-label": "Until" })),
      field("Quality", control("input", "min_quality", { ...quality, placeholder: 0, "aria-label": "Least quality" }), "to",
        control("input", "max_quality", { ...quality, placeholder: 100, "aria-label": "Highest quality" })),
      total),
    grid, empty, pager,
  ];
}
