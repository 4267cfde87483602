// Search by photo. The photo and its results stay in this tab's memory, so that Back finds them again.

const LARGEST_PHOTO = 64 << 20;
let lastSearch = null, dropped = null;

async function searchView(_argument, leaving) {
  const [grid, verdict, preview] = [makeGrid(true), el("p", { class: "total", role: "status" }), el("img", { alt: "", hidden: true })];
  let asked = 0;

  function draw() {
    const { photo, shots, note, unread } = lastSearch, matches = shots.filter((shot) => shot.match).length;
    Object.assign(preview, { src: photo, hidden: false });
    grid.show(shots);
    verdict.textContent = [
      !shots.length ? "The store has no shots." : `${matches ? counted(matches, "match", "matches") : "No match"} among the most alike visits.`,
      "A match is a machine's lead and not proof, and no match does not mean that they were not there.",
      note && `${note}.`, unread && `${counted(unread, "stored face")} could not be read.`,
    ].filter(Boolean).join(" ");
  }
  const search = attempt(async (file) => {
    if (!file) return;
    if (file.size > LARGEST_PHOTO) throw new Error(`A photo may have ${LARGEST_PHOTO >> 20} MB.`);
    const mine = ++asked;
    [lastSearch, preview.hidden, verdict.textContent] = [null, true, "Searching… The first search reads every face that has no stored embedding."];
    grid.show([]);
    const found = await (await request("search", "POST", file).finally(() => (verdict.textContent = ""))).json();
    if (mine !== asked) return;
    lastSearch = { photo: URL.createObjectURL(file), ...found };
    draw();
  });

  const input = el("input", { type: "file", accept: "image/*,.heic,.heif", onchange: () => search(input.files[0]) });
  addEventListener("paste", (event) => search(event.clipboardData.files[0]), { signal: leaving });
  if (lastSearch) draw();
  if (dropped) search(dropped);
  dropped = null;
  return [
    el("label", { class: "drop" }, preview, el("span", {}, el("strong", {}, "Drop a photo here, paste one, or click to choose"),
      muted("It goes only to this server, and is not stored.")), input),
    el("div", { class: "toolbar results" }, verdict), grid.node, selectionBar(leaving),
  ];
}

// On any screen, as the browser would otherwise leave the page for the photo.
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  [dropped] = event.dataTransfer.files;
  if (here().view === "search") route();
  else location.hash = "#search";
});
