// Drawing a source's zones. A draft stays in this browser until other zones come into force.

const KINDS = ["include", "exclude"];

function zonesYaml(name, { section, entry }, zones) {
  const flow = (value) => JSON.stringify(value, null, 1).replace(/\n\s*/g, " ").replace(/([[{]) | ([\]}])/g, "$1$2");
  const lists = KINDS.flatMap((kind) => {
    const polygons = zones.filter((zone) => zone.kind === kind).map((zone) => `        - ${flow(zone.corners)}`);
    return [`      ${kind}:${polygons.length ? "" : " []"}`, ...polygons];
  });
  const keys = Object.entries(entry ?? {}).map(([key, value]) => `    ${key}: ${JSON.stringify(value)}${key === "url" ? "  # give the whole address, with its login" : ""}`);
  return [`${section}:`, `  ${JSON.stringify(name)}:`, ...keys, "    zones:", ...lists].join("\n");
}

function howToApply({ section, entry }) {
  const steps = [
    entry ? ["Save this as ", code("site.yaml"), ". If your settings file already has this source, replace only its ", code("zones"), "."]
      : ["In your settings file, make these the ", code("zones"), " of this source."],
    section === "cameras" ? ["Stop the run, and start it again with ", code("--config site.yaml"), " and the same output folder."]
      : ["Run with ", code("--config site.yaml --replace"), " and the same output folder."],
  ];
  return el("ol", {}, steps.map((step) => el("li", {}, step)));
}

async function zonesView(name, leaving) {
  const sources = await get("sources");
  if (!sources.length) return notice("No source yet", "Zones can be drawn once ", code("bestshot run"), " has begun on a source.");
  name ||= sources.find((source) => source.name === localStorage.zonesOf)?.name ?? sources[0].name;
  localStorage.zonesOf = name;
  const choice = field("Source", el("select", { name: "source", "aria-label": "Source", onchange: (event) => (location.hash = link("zones", event.target.value)) },
    sources.map((source) => new Option(source.label, source.name, false, source.name === name))));
  const about = await get(`zones?${query({ source: name })}`, 30_000), [width, height] = about.size ?? [1280, 720];

  const inForce = JSON.stringify(KINDS.flatMap((kind) => about.zones[kind].map((corners) => ({ kind, corners }))));
  const draft = JSON.parse(localStorage[`zones ${name}`] ?? "{}"), earlier = [];
  let { zones, corners } = draft.inForce === inForce ? draft : { zones: JSON.parse(inForce), corners: [] };
  const [shapes, list, state, yaml] = [svg("g"), el("ul", { class: "zones" }), el("p", { class: "muted", role: "status" }), el("pre", { id: "yaml" })];
  const kind = el("select", { name: "kind", "aria-label": "Kind of zone", onchange: () => draw() }, new Option("Include", "include"), new Option("Exclude", "exclude"));

  function change(action) {
    earlier.push(JSON.stringify({ zones, corners }));
    action();
    draw();
  }
  function draw() {
    const points = (each) => each.map(([x, y]) => [x * width, y * height]).join(" ");
    // A line of no length with round ends is a dot that keeps its size on any screen.
    const handles = (each) => each.map((corner) => Object.assign(svg("polyline", { class: "corner", points: points([corner, corner]) }), { corner }));
    shapes.replaceChildren(
      ...zones.map((zone) => svg("polygon", { class: zone.kind, points: points(zone.corners) })),
      svg("polyline", { class: kind.value, points: points(corners) }),
      ...[...zones.map((zone) => zone.corners), corners].flatMap(handles));
    list.replaceChildren(...zones.map((zone, index) => el("li", { class: "row" }, `${zone.kind === "include" ? "Included" : "Excluded"}, ${zone.corners.length} corners`,
      el("button", { class: "danger", onclick: () => change(() => zones.splice(index, 1)) }, "Remove"))));
    const changed = JSON.stringify(zones.toSorted((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind))) !== inForce;
    state.textContent = changed ? "This is a draft. It is not in force until you apply it." : zones.length ? "These zones are in force." : "No zone is in force.";
    yaml.textContent = zonesYaml(name, about, zones);
    [finish.disabled, undo.disabled, reset.disabled, copy.textContent] = [corners.length < 3, !earlier.length, !changed && !corners.length, "Copy YAML"];
    localStorage[`zones ${name}`] = JSON.stringify({ inForce, zones, corners });
  }

  const finish = el("button", { class: "primary", onclick: () => change(() => zones.push({ kind: kind.value, corners: corners.splice(0) })) }, "Finish zone");
  const undo = el("button", { onclick: () => {
    ({ zones, corners } = JSON.parse(earlier.pop()));
    draw();
  } }, "Undo");
  const reset = el("button", { onclick: () => change(() => ([zones, corners] = [JSON.parse(inForce), []])) }, "Discard draft");
  const copy = el("button", { onclick: attempt(async () => {
    getSelection().selectAllChildren(yaml);
    if (!navigator.clipboard) throw new Error("This browser copies only on localhost or https. The text is selected: press Ctrl-C.");
    await navigator.clipboard.writeText(`${yaml.textContent}\n`);
    copy.textContent = "Copied";
  }) }, "Copy YAML");

  const canvas = svg("svg", { class: "scene canvas", viewBox: `0 0 ${width} ${height}` },
    svg("rect", { class: "blank", width, height }), about.image && svg("image", { href: about.image, width, height, preserveAspectRatio: "none" }), shapes);
  function fractions(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
    // Near an edge means on it, or a strip of the picture would be left out.
    return [x / width, y / height].map((value) => (value < 0.015 ? 0 : value > 0.985 ? 1 : +value.toFixed(3)));
  }
  let dragged = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    // While a zone is being drawn, another's corner is a place for one of its own.
    const grabbed = corners.length && !corners.includes(event.target.corner) ? null : event.target.corner;
    change(() => (dragged = grabbed ?? corners[corners.push(fractions(event)) - 1]));
  };
  canvas.onpointermove = (event) => {
    if (!dragged) return;
    Object.assign(dragged, fractions(event));
    draw();
  };
  canvas.onpointerup = canvas.onpointercancel = () => (dragged = null);
  addEventListener("keydown", (event) => event.key === "Enter" && event.target === document.body && finish.click(), { signal: leaving });
  draw();
  return [
    el("div", { class: "toolbar" }, choice, field("New zone", kind), el("div", { class: "row" }, finish, undo, reset)),
    el("div", { class: "columns wide-first" },
      panel("Click to add a corner, and drag to move one", canvas, !about.image && muted("There is no picture of this source yet.")),
      el("div", {},
        panel("Zones", state, list, muted("Shots come only from included zones. Excluded zones are black in every image, and those at the top of a settings file hold for every source.")),
        panel("To apply them", yaml, copy, howToApply(about)))),
  ];
}
