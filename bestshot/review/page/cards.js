// Shots as cards, in a grid that can change under the user's hands.

function cardContent(shot) {
  const open = shot.event !== "final";
  return [
    el("img", { src: imageUrl(shot.face), alt: `A face from ${shot.source}`, loading: "lazy" }),
    badge(shot.quality),
    open && el("span", { class: shot.in_view ? "live" : "live over" }, shot.in_view ? "in view" : "run ended"),
    el("strong", {}, when(shot).split(" ").pop(), el("span", {}, shot.local_time?.slice(0, 10))),
    el("small", { title: shot.source }, shot.source_label),
    shot.who && el("small", { class: "who" }, shot.who),
    shot.similarity != null && el("small", { class: shot.match ? "match" : "" }, `${shot.match ? "Match" : "Likeness"} ${shot.similarity.toFixed(2)}`),
  ].filter(Boolean);
}

// No card is made anew or moved while it stays, and the one with the focus always stays.
function makeGrid(byPhoto = false) {
  const node = el("div", { class: "grid" }), cells = new Map();
  function show(shots) {
    const wanted = new Set(shots.map((shot) => shot.id));
    for (const [id, cell] of cells) {
      if (wanted.has(id) || cell.contains(document.activeElement)) continue;
      cell.remove();
      cells.delete(id);
    }
    const inOrder = shots.map((shot) => {
      if (!cells.has(shot.id)) cells.set(shot.id, el("div", { class: "cell" }, el("a", { class: "card", href: link("shot", shot.id) }), tickBox(shot.id, byPhoto)));
      const cell = cells.get(shot.id), state = JSON.stringify([shot.revision, shot.in_view, shot.who, shot.source_label, shot.similarity]);
      if (cell.dataset.state !== state) cell.firstChild.replaceChildren(...cardContent(shot));
      cell.dataset.state = state;
      return cell;
    });
    inOrder.reduce((place, cell) => {
      if (cell !== place && !cell.contains(document.activeElement)) return node.insertBefore(cell, place).nextSibling;
      return cell.nextSibling;
    }, node.firstChild);
  }
  return { node, show };
}
