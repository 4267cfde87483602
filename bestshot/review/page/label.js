// Marking each track's best and worst frames, without seeing the scores.

function askName() {
  const name = el("input", { name: "labeller", required: true, maxlength: 100, pattern: ".*\\S.*", "aria-label": "Your name" });
  const start = (event) => {
    event.preventDefault();
    sessionStorage.labeller = name.value.trim();
    route();
  };
  return el("form", { class: "notice", onsubmit: start }, el("h2", {}, "Who is labelling?"),
    el("p", {}, "With several labellers, a frame counts as best or worst when most of them agree."),
    el("div", { class: "row" }, name, el("button", { class: "primary" }, "Start")));
}

function labellingToolbar(progressLine, ...links) {
  const report = el("p", { class: "muted report", role: "status" });
  const exportTracks = slowButton("Export data set", "Packing…", async () => {
    const response = await request("tracks.zip");
    save(URL.createObjectURL(await response.blob()), "tracks.zip");
    report.textContent = `Exported ${response.headers.get("X-Report")}. The zip's tracks.csv lists each.`;
  }, { onmousedown: keepFocus });
  const leave = () => {
    delete sessionStorage.labeller;
    history.replaceState(null, "", "#label");
    route();
  };
  return el("div", { class: "toolbar" },
    el("div", { class: "title" }, el("h1", {}, `Labelling as ${sessionStorage.labeller}`), progressLine),
    el("div", { class: "row" }, links, el("button", { onclick: leave }, "Change labeller"), exportTracks), report);
}

// A clicked button must not take the focus, or Enter would press it again.
const keepFocus = (event) => event.preventDefault();
const fateOf = (track) => (track.rejected ? "rejected" : track.best.length && track.worst.length ? "done" : track.best.length || track.worst.length ? "half done" : "");

async function labelView(first, leaving) {
  const labeller = sessionStorage.labeller;
  if (!labeller) return askName();
  const [progressLine, body, grid, fate] = [muted(), el("div"), el("div", { class: "grid frames" }), el("strong", { class: "fate" })];
  const progressAfter = (after) => get(`labels?${query({ labeller, after })}`);
  let track = null, current = 0;

  // Every key waits for the one before it, so it acts on the track that its typist expects, however slow the server is.
  // After a failure that track may not be there, so the keys that were already typed are dropped.
  let queue = Promise.resolve(), failures = 0;
  function inTurn(action) {
    const before = failures;
    return (queue = queue.then(async () => {
      if (failures !== before) return;
      await action().then(() => warn(null), (error) => {
        failures++;
        warn(error.message);
      });
    }));
  }

  async function open(id) {
    const [progress, found] = await Promise.all([progressAfter(), id && get(`labels/${encoded(id)}?${query({ labeller })}`)]);
    [track, current] = [found || null, 0];
    if (!leaving.aborted) history.replaceState(null, "", link("label", id ?? ""));
    progressLine.textContent = `${progress.done.toLocaleString()} of ${counted(progress.tracks, "track")} done`;
    grid.replaceChildren(...(track?.frames ?? []).map(({ face }, index) =>
      el("div", { class: "card", onclick: () => inTurn(async () => move(index - current)) }, el("img", { src: imageUrl(face), alt: `Frame ${index + 1}` }), el("small"))));
    body.replaceChildren(track ? work : progress.tracks
      ? notice("All tracks are labelled", "Export the data set for ", code("bestshot eval"), " and ", code("bestshot train"), ".")
      : notice("No frames to label", "Run with ", code("--keep-frames 8"), " to keep frames of each track."));
    move(0);
  }
  function move(step) {
    if (!track?.frames.length) return;
    current = (current + step + track.frames.length) % track.frames.length;
    [...grid.children].forEach((node, index) => {
      const label = ["best", "worst"].find((kind) => track[kind].includes(track.frames[index].frame)) ?? "";
      node.className = `card ${label} ${index === current ? "current" : ""}`;
      node.lastChild.textContent = label || "\u00a0";
    });
    grid.classList.toggle("rejected", track.rejected);
    fate.textContent = track.rejected ? "You rejected this track. Mark a frame to take that back." : "";
    grid.children[current].scrollIntoView({ block: "nearest" });
  }
  // A mark shows only once it is saved.
  async function store(marks) {
    await request(`labels/${encoded(track.id)}`, "PUT", { labeller, ...marks });
    Object.assign(track, marks);
    move(0);
  }
  async function mark(kind) {
    if (!track) return;
    const { frame } = track.frames[current], without = (frames) => frames.filter((other) => other !== frame);
    const marks = { best: without(track.best), worst: without(track.worst), rejected: false };
    if (!track[kind].includes(frame)) marks[kind].push(frame);
    await store(marks);
  }
  const onward = async () => open((await progressAfter(track?.id)).next);
  const keys = {
    arrowleft: async () => move(-1),
    arrowright: async () => move(1),
    b: () => mark("best"),
    w: () => mark("worst"),
    x: async () => {
      if (track) await store({ best: [], worst: [], rejected: true }).then(onward);
    },
    enter: onward,
    backspace: async () => open((await progressAfter(track?.id)).previous ?? track?.id),
  };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), onControl = event.target.closest("main :is(a, button)");
    if (!Object.hasOwn(keys, key) || event.ctrlKey || event.metaKey || event.altKey || (key === "enter" && onControl)) return;
    event.preventDefault();
    inTurn(keys[key]);
  }, { signal: leaving });

  const button = (title, hint, key, style) => el("button", { class: style, onmousedown: keepFocus, onclick: () => inTurn(keys[key]) }, title, el("kbd", {}, hint));
  const work = panel("Mark the best and the worst frame for recognising this person. Mark several only if they are equal.", fate, grid,
    el("div", { class: "row actions" }, button("Move", "← →", "arrowright"), button("Best", "B", "b"), button("Worst", "W", "w"),
      button("Reject", "X", "x"), button("Previous", "⌫", "backspace"), button("Next track", "Enter", "enter", "primary")));
  await inTurn(async () => open(first || (await progressAfter()).next));
  return [labellingToolbar(progressLine, el("a", { class: "button", href: "#tracks" }, "All tracks")), body];
}

async function tracksView() {
  const labeller = sessionStorage.labeller, grid = el("div", { class: "grid" });
  if (!labeller) return askName();
  async function refresh() {
    const page = await paged("tracks", { labeller });
    grid.replaceChildren(...page.tracks.map((track) => el("a", { class: "card", href: link("label", track.id) },
      el("img", { src: imageUrl(track.frames[track.frames.length >> 1].face), alt: "A track", loading: "lazy" }), el("strong", {}, fateOf(track) || "to do"))));
    pager.show(page.total, "track");
  }
  const pager = makePager(refresh);
  await refresh();
  return [labellingToolbar(pager.total, el("a", { class: "button", href: "#label" }, "Go on labelling")), grid, pager.buttons];
}
