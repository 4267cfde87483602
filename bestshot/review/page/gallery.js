// The gallery, with the timeline and each camera's state.

function cameraChip({ name, label, camera }, known) {
  const state = !known ? "state unknown" : camera.up ? `up, lag ${camera.lag.toFixed(1)} s` : `down: ${(camera.error ?? "connecting").split(";")[0]}`;
  return el("li", { class: !known ? "unknown" : camera.up ? "up" : "down", title: [name, camera.error].filter(Boolean).join("\n") }, el("strong", {}, label), state);
}

async function galleryView(_argument, leaving) {
  const [grid, empty, timeline, cameras] = [makeGrid(), el("div"), el("div"), el("ul", { class: "cameras" })];
  let asked = 0, sources = [], charted = null, shown = [];
  const showCameras = (known) => cameras.replaceChildren(...sources.filter((each) => each.camera).map((each) => cameraChip(each, known)));
  const labelOf = (name) => sources.find((each) => each.name === name)?.label ?? name;

  async function refresh() {
    const mine = ++asked, wanted = currentFilter();
    const [page, listed] = await Promise.all([paged("shots", { ...wanted, order: here().values.order }), get("sources")]).catch((error) => {
      showCameras(false);
      grid.show(shown.map((shot) => ({ ...shot, event: "final", in_view: false })));
      throw error;
    });
    if (mine !== asked || leaving.aborted) return;
    [sources, shown] = [listed, page.shots];
    grid.show(shown);
    pager.show(page.total, "shot");
    showCameras(true);
    filters.showSources(sources);
    exportAll.hidden = !page.total;
    empty.replaceChildren(
      page.total ? "" : sources.some((each) => each.shots) ? notice("No shots match", "Try a wider filter.")
        : notice("No shots yet", "They appear here as soon as ", code("bestshot run"), " finds someone."),
      page.undated ? el("p", { class: "undated" }, `This filter leaves out ${counted(page.undated, "shot")} with no recording time.`) : "");
    const state = JSON.stringify([wanted, page.total]);
    if (state !== charted) await chart(wanted, (charted = state)).catch(() => (charted = null));
  }

  async function chart(wanted, state) {
    const found = await get(`timeline?${query(wanted)}`);
    if (state === charted) timeline.replaceChildren(found ? drawTimeline(found, labelOf, filters.narrow) : "");
  }

  const filters = makeFilters(refresh), pager = makePager(refresh);
  const person = filters.choice("person", [["", "Everyone"]]), personField = field("Person", person);
  const exportAll = caseButton("Export all as a case", currentFilter);
  personField.hidden = !here().values.person;
  await refresh().catch((error) => warn(error.message, "refresh"));
  get("people?limit=200").then(({ people }) => {
    person.show([["", "Everyone"], ...people.map((each) => [each.person, each.label])]);
    personField.hidden &&= !people.length;
  }, () => {});
  keepFresh(refresh, leaving);
  return [
    cameras,
    el("div", { class: "toolbar" }, filters.source, personField, filters.times, filters.quality, filters.clear),
    timeline,
    el("div", { class: "toolbar results" }, pager.total,
      filters.choice("order", [["", "Newest first"], ["oldest", "Oldest first"], ["best", "Best first"]]), exportAll),
    empty, grid.node, pager.buttons, selectionBar(leaving),
  ];
}
