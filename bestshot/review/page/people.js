// People: one card each, and one person's visits, to name, merge and split.

const personPath = (person, action) => `people/${encoded(person)}/${action}`;
// The people who are ticked for merging, with their labels. They outlast paging.
const chosen = new Map();

async function peopleView(_argument, leaving) {
  const [grid, empty, names] = [el("div", { class: "grid" }), el("div"), el("strong")];
  let asked = 0;

  function drawBar() {
    [bar.hidden, merge.disabled, names.textContent] = [!chosen.size, chosen.size < 2, [...chosen.values()].map((each) => each.label).join(", ")];
  }
  function personCard(each) {
    const box = el("input", { type: "checkbox", checked: chosen.has(each.person), "aria-label": `Tick ${each.label}`, onchange: () => {
      if (box.checked) chosen.set(each.person, each);
      else chosen.delete(each.person);
      drawBar();
    } });
    return el("div", { class: "cell" },
      el("a", { class: "card", href: link("person", each.person) }, el("img", { src: imageUrl(each.best.face), alt: each.label, loading: "lazy" }),
        el("strong", {}, each.label), el("small", {}, counted(each.visits, "visit"))),
      el("label", { class: "tick" }, box));
  }
  async function refresh() {
    const mine = ++asked, page = await paged("people", currentFilter());
    if (mine !== asked) return;
    grid.replaceChildren(...page.people.map(personCard));
    pager.show(page.total, "person", "people");
    empty.replaceChildren(page.total ? "" : given(currentFilter()).length ? notice("Nobody matches", "Try a wider filter.")
      : notice("Visits are not grouped yet", "Run ", code("bestshot people DIR"), ". It stores an embedding of each face, which is biometric data."));
    drawBar();
  }

  const merge = el("button", { class: "primary", onclick: attempt(async () => {
    const [kept, ...others] = [...chosen.values()].sort((a, b) => !a.name - !b.name || b.visits - a.visits);
    if (others.some((each) => each.name && each.name !== kept.name) && !confirm(`They have different names. Call them all ${kept.name}?`)) return;
    await request(personPath(kept.person, "merge"), "POST", { people: others.map((each) => each.person) });
    chosen.clear();
    await refresh();
  }) }, "Merge into one person");
  const untick = el("button", { onclick: attempt(async () => {
    chosen.clear();
    await refresh();
  }) }, "Untick all");
  const bar = el("div", { class: "row selection" }, names, merge, untick), filters = makeFilters(refresh), pager = makePager(refresh);
  await Promise.all([refresh(), get("sources").then(filters.showSources)]);
  return [
    el("div", { class: "toolbar" }, filters.source, filters.times, filters.clear),
    el("div", { class: "toolbar results" }, pager.total, muted("A machine made these groups. Tick cards to merge them, or open one to name or split it.")),
    empty, grid, pager.buttons, bar,
  ];
}

async function personView(person, leaving) {
  const [grid, title, moving] = [makeGrid(), el("h1"), new Set()];
  const name = el("input", { name: "name", maxlength: 100, placeholder: "Name", "aria-label": "Name" });

  async function refresh() {
    const [page, { people: [found] }] = await Promise.all([paged("shots", { person }), get(`people?${query({ person })}`)]);
    if (!found) throw new Error("This person is no longer in the store.");
    [title.textContent, name.value] = [found.label, found.name ?? ""];
    page.shots.forEach((shot) => moving.add(shot.id));
    grid.show(page.shots);
    pager.show(page.total, "visit");
    drawSplit();
  }
  const theirs = () => [...ticked.keys()].filter((id) => moving.has(id));
  const drawSplit = () => (split.hidden = !theirs().length);
  const split = el("button", { onclick: attempt(async () => {
    const ids = theirs();
    await request(personPath(person, "split"), "POST", { ids });
    ids.forEach((id) => moving.delete(id));
    tick(ids, false);
    await refresh();
  }) }, "These are someone else");
  const rename = attempt(async (event) => {
    event.preventDefault();
    await request(personPath(person, "name"), "PUT", { name: name.value });
    await refresh();
  });

  const pager = makePager(refresh), bar = selectionBar(leaving);
  bar.append(split);
  addEventListener("ticked", drawSplit, { signal: leaving });
  await refresh();
  return [
    el("div", { class: "toolbar" }, el("div", { class: "title" }, title, muted("Tick any visits that are someone else's. Id ", code(person))),
      el("form", { class: "row", onsubmit: rename }, name, el("button", { class: "primary" }, "Save name"))),
    el("div", { class: "toolbar results" }, pager.total, el("a", { class: "button", href: link("shots", "", { person }) }, "Show on the timeline"),
      caseButton("Export all as a case", () => ({ person }))),
    grid.node, pager.buttons, bar,
  ];
}
