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

const exportTracks = attempt(async () => {
  const href = URL.createObjectURL(await (await request("tracks.zip")).blob());
  el("a", { href, download: "tracks.zip" }).click();
});

async function labelView(id, leaving) {
  const labeller = sessionStorage.labeller;
  if (!labeller) return askName();
  const progress = await get(`labels?${query({ labeller })}`);
  if (!progress.tracks) return notice("No frames to label", "Run with ", el("code", {}, "--keep-frames 8"), " to keep frames of each track.");
  const toolbar = el("div", { class: "toolbar" },
    el("div", { class: "title" }, el("h1", {}, `Labelling as ${labeller}`),
      el("p", { class: "muted" }, `${progress.done.toLocaleString()} of ${counted(progress.tracks, "track")} done`)),
    el("div", { class: "row" },
      el("button", { onclick: () => { delete sessionStorage.labeller; history.replaceState(null, "", "#label"); route(); } }, "Change labeller"),
      el("button", { onclick: exportTracks }, "Export data set")));
  id ||= progress.next;
  if (!id) return [toolbar, notice("All tracks are labelled", "Export the data set for ", el("code", {}, "bestshot eval"), " and ", el("code", {}, "bestshot train"), ".")];
  history.replaceState(null, "", `#label/${encodeURIComponent(id)}`);

  const path = `labels/${encodeURIComponent(id)}`, track = await get(`${path}?${query({ labeller })}`);
  let current = 0, saving = Promise.resolve();
  const frames = track.frames.map(({ face }, index) =>
    el("div", { class: "card", onclick: () => move(index - current) }, el("img", { src: imageUrl(face), alt: `Frame ${index + 1}` }), el("small")));

  function draw() {
    frames.forEach((node, index) => {
      const label = ["best", "worst"].find((kind) => track[kind].includes(track.frames[index].frame)) ?? "";
      node.className = `card ${label} ${index === current ? "current" : ""}`;
      node.lastChild.textContent = label || "\u00a0";
    });
  }
  function move(step) {
    current = (current + step + frames.length) % frames.length;
    draw();
  }
  // Saves go one after another, and a mark shows only once it is saved.
  const inTurn = (action) => (saving = saving.then(attempt(action)));
  function mark(kind) {
    const { frame } = track.frames[current];
    inTurn(async () => {
      const marks = { best: track.best.filter((other) => other !== frame), worst: track.worst.filter((other) => other !== frame) };
      if (!track[kind].includes(frame)) marks[kind].push(frame);
      await request(path, "PUT", { labeller, ...marks });
      Object.assign(track, marks);
      draw();
    });
  }
  const onward = () => inTurn(async () => {
    const { next } = await get(`labels?${query({ labeller, after: id })}`);
    location.hash = next ? `#label/${encodeURIComponent(next)}` : "#label";
  });
  const keys = { arrowleft: () => move(-1), arrowright: () => move(1), b: () => mark("best"), w: () => mark("worst"), enter: onward, backspace: () => history.back() };
  addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && event.target.matches(":focus-visible:is(a, button)"))) return;
    event.preventDefault();
    action();
  }, { signal: leaving });
  const button = (title, key, action, style) => el("button", { class: style, onclick: action }, title, el("kbd", {}, key));
  draw();
  return [toolbar, panel("Mark the best and the worst frame for recognising this person. Mark several only if they are equal.",
    el("div", { class: "grid frames" }, frames),
    el("div", { class: "row actions" }, button("Move", "← →", keys.arrowright), button("Best", "B", keys.b), button("Worst", "W", keys.w),
      button("Back", "⌫", keys.backspace), button("Next track", "Enter", onward, "primary")))];
}
