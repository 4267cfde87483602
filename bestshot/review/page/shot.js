// One shot, and why it won.

function sceneWithBox(shot) {
  if (!shot.scene) return muted("The scene was not kept.");
  const [x, y, width, height] = shot.box;
  return svg("svg", { class: "scene", viewBox: `0 0 ${shot.size.join(" ")}`, role: "img", "aria-label": "The scene" },
    svg("image", { href: imageUrl(shot.scene), width: shot.size[0], height: shot.size[1] }),
    svg("rect", { class: "box", x, y, width, height, rx: width / 16 }));
}

function faceWithRegions(shot) {
  const regions = svg("svg", { class: "regions" }, Object.entries(shot.regions).map(([name, corners]) =>
    svg("polygon", { points: corners.join(" "), class: shot.attributes.occluded.includes(name) ? "hidden" : "visible" },
      svg("title", {}, name))));
  const face = el("img", { src: imageUrl(shot.face), alt: "The best shot",
    onload: () => regions.setAttribute("viewBox", `0 0 ${face.naturalWidth} ${face.naturalHeight}`) });
  const toggle = el("input", { type: "checkbox", checked: true, onchange: () => regions.classList.toggle("off") });
  return [el("div", { class: "face" }, face, regions), el("label", { class: "row muted" }, toggle, "Show the 23 regions")];
}

function qualityPlot(shot) {
  const [width, height, left, bottom] = [Math.min(720, innerWidth - 64), 170, 30, 22];
  const [start, end] = [shot.trace[0][0], shot.trace.at(-1)[0]];
  const x = (time) => left + 6 + (end > start ? (time - start) / (end - start) : 0.5) * (width - left - 16);
  const y = (quality) => 8 + (1 - quality / 100) * (height - bottom - 8);
  return svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Quality over the track" },
    [0, 50, 100].flatMap((level) => [
      svg("line", { x1: left, x2: width, y1: y(level), y2: y(level) }),
      svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, level)]),
    svg("text", { x: left, y: height - 4 }, elapsed(start)),
    svg("text", { x: width, y: height - 4, "text-anchor": "end" }, elapsed(end)),
    svg("polyline", { points: shot.trace.map(([time, quality]) => [x(time), y(quality)]).join(" ") }),
    svg("circle", { cx: x(shot.time), cy: y(shot.quality), r: 5 }));
}

function reasons({ yaw, pitch, roll, sharpness, light, occlusion, occluded, eyes_open: eyes }) {
  const angle = (degrees, less, more) => `${Math.abs(degrees).toFixed(0)}° ${Math.abs(degrees) < 0.5 ? "" : degrees < 0 ? less : more}`;
  const meter = (value) => [el("progress", { max: 100, value }), value.toFixed(0)];
  const rows = {
    Sharpness: meter(sharpness),
    Light: meter(light),
    "Eyes open": eyes == null ? null : meter(eyes),
    Turned: angle(yaw, "left", "right"),
    Looking: angle(pitch, "down", "up"),
    Leaning: angle(roll, "left", "right"),
    Hidden: occluded.length ? `${occlusion.toFixed(0)}%: ${occluded.join(", ")}` : "Nothing",
  };
  return facts(rows);
}

const strip = (title, pictures) => pictures?.length > 0 && panel(title, el("div", { class: "strip" }, pictures.map((picture) =>
  el("div", { class: "card" }, el("img", { src: imageUrl(picture.face), alt: `Frame ${picture.frame}` }),
    badge(picture.quality), el("small", {}, elapsed(picture.time))))));

function personLine({ person, who, matched_by: by }) {
  const maker = by.name ?? by.person, how = maker === "machine" ? " (a machine's match)" : "";
  return who && [" · ", person ? el("a", { href: link("person", person) }, who) : who, how];
}

async function shotView(id, leaving) {
  const path = `shots/${encoded(id)}`;
  let shot = await get(path);
  const [title, downloads, face, scene, track] = [el("div", { class: "title" }), el("div", { class: "row" }), el("div"), el("div"), el("div")];
  const remove = attempt(async () => {
    if (!confirm("Delete this shot for good, with its images, kept frames, labels and pending deliveries?")) return;
    await request(path, "DELETE");
    tick([id], false);
    location.hash = sessionStorage.gallery ?? "#shots";
  });

  function draw() {
    const download = (kind) => shot[kind] ? el("a", { class: "button", href: imageUrl(shot[kind]), download: `${shot.file_name}_${kind}.jpg` }, `Download ${kind}`) : "";
    const seen = shot.in_view ? "still in view" : `seen for ${(shot.last_seen - shot.first_seen).toFixed(1)}\u00a0s`;
    const corrected = shot.clock_offset && `clock corrected by ${shot.clock_offset}\u00a0s`;
    const about = [shot.source, shot.timezone, corrected, seen].filter(Boolean).join(" · ");
    title.replaceChildren(el("h1", {}, badge(shot.quality), when(shot)), muted(about, ...(personLine(shot) || [])));
    downloads.replaceChildren(download("face"), download("scene"));
    face.replaceChildren(panel("Best shot", ...faceWithRegions(shot), reasons(shot.attributes)));
    scene.replaceChildren(panel("Scene", sceneWithBox(shot)));
    track.replaceChildren(panel("Quality over the track", qualityPlot(shot)), strip("Runners-up", shot.runners_up) || "", strip("Kept frames", shot.kept) || "");
  }

  draw();
  keepFresh(async () => {
    const before = shot;
    if (shot.event !== "final") shot = await get(path);
    if (shot.revision !== before.revision || shot.in_view !== before.in_view) draw();
  }, leaving);
  return [
    el("div", { class: "toolbar" }, title, el("div", { class: "row" }, downloads, caseButton("Export as a case", () => ({ ids: [id] })),
      el("button", { class: "danger", onclick: remove }, "Delete"))),
    el("div", { class: "columns" }, face, el("div", {}, scene, videoPanel(shot, leaving), track)),
  ];
}
