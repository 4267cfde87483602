// Drawing zones on a source's latest scene.

async function zonesView(name, leaving) {
  const sources = (await get("sources")).filter((source) => source.shots);
  if (!sources.length) return notice("No frame to draw on", "Zones are drawn on a source's latest shot, and there is none yet.");
  name ||= sources[0].name;
  const choice = el("select", { onchange: () => (location.hash = `#zones/${encodeURIComponent(choice.value)}`) },
    sources.map((source) => new Option(source.name, source.name, false, source.name === name)));
  const shot = (await get(`shots?${query({ source: name })}`)).shots.find((each) => each.scene);
  if (!shot) return [el("div", { class: "toolbar" }, field("Source", choice)), notice("No frame to draw on", "This source's scenes were not kept.")];

  const [width, height] = shot.size, zones = [], shapes = svg("g"), yaml = el("pre", { id: "yaml" });
  const kind = el("select", { name: "kind", onchange: () => draw() }, new Option("Include", "include"), new Option("Exclude", "exclude"));
  let corners = [];

  function draw() {
    const pixels = (points) => points.map(([x, y]) => [x * width, y * height]);
    shapes.replaceChildren(
      ...zones.map((zone) => svg("polygon", { class: zone.kind, points: pixels(zone.corners).join(" ") })),
      svg("polyline", { class: kind.value, points: pixels(corners).join(" ") }),
      ...pixels(corners).map(([cx, cy]) => svg("circle", { cx, cy, r: width / 160 })));
    const lines = ["include", "exclude"].flatMap((each) => {
      const polygons = zones.filter((zone) => zone.kind === each).map((zone) => `    - ${JSON.stringify(zone.corners).replaceAll(",", ", ")}`);
      return polygons.length ? [`  ${each}:`, ...polygons] : [];
    });
    yaml.textContent = lines.length ? ["zones:", ...lines].join("\n") : "# Finish a zone to see its settings.";
    [finish.disabled, undo.disabled, copy.disabled, copy.textContent] = [corners.length < 3, !corners.length && !zones.length, !zones.length, "Copy YAML"];
  }
  const finish = el("button", { class: "primary", onclick: () => {
    zones.push({ kind: kind.value, corners });
    corners = [];
    draw();
  } }, "Finish zone");
  const undo = el("button", { onclick: () => { corners.pop() ?? zones.pop(); draw(); } }, "Undo");
  const copy = el("button", { onclick: attempt(async () => {
    getSelection().selectAllChildren(yaml);
    if (!navigator.clipboard) throw new Error("This browser copies only on localhost or https. The text is selected: press Ctrl-C.");
    await navigator.clipboard.writeText(`${yaml.textContent}\n`);
    copy.textContent = "Copied";
  }) }, "Copy YAML");
  const canvas = svg("svg", { class: "scene canvas", viewBox: `0 0 ${width} ${height}`, onclick: (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
    // Near an edge means on it, or a strip of the picture would be left out.
    corners.push([x / width, y / height].map((value) => (value < 0.015 ? 0 : value > 0.985 ? 1 : +value.toFixed(3))));
    draw();
  } }, svg("image", { href: imageUrl(shot.scene), width, height }), shapes);
  addEventListener("keydown", (event) => event.key === "Enter" && event.target === document.body && finish.click(), { signal: leaving });
  draw();
  return [
    el("div", { class: "toolbar" }, field("Source", choice), field("Zone", kind), el("div", { class: "row" }, finish, undo)),
    el("div", { class: "columns wide-first" },
      panel("Click the corners of a zone", canvas),
      panel("Settings", el("p", { class: "muted" }, "Shots come only from included zones. Excluded zones are black in every image. Paste this into your settings file, at the top or under one camera."), yaml, copy)),
  ];
}
