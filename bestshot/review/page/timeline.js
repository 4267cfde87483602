// Each camera's visits along its own local time. Times are seconds since 1970, read as if the zone were UTC.

const clockText = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
const LEVELS = 5;
const TICK_STEPS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 43200, 86400, 172800, 604800, 2592000, 7776000, 31536000];

function axis(since, until, place) {
  const most = innerWidth < 760 ? 3 : 8;
  const step = TICK_STEPS.find((each) => (until - since) / each <= most) ?? (until - since) / most;
  const ticks = [];
  for (let time = Math.ceil(since / step) * step; time <= until - (until - since) * (0.75 / most); time += step) {
    const text = clockText(time), tick = el("span", {}, step >= 86400 || time % 86400 === 0 ? text.slice(0, 10) : text.slice(11, step < 60 ? 19 : 16));
    tick.style.left = place(time);
    ticks.push(tick);
  }
  return el("div", { class: "axis" }, ticks);
}

// A click on one visit opens it. A click on many, or a drag, narrows the range.
function drawTimeline({ since, until, rows, more_sources: more }, labelOf, narrow) {
  const share = (time) => Math.min(Math.max((time - since) / (until - since), 0), 1), place = (time) => `${100 * share(time)}%`;
  const most = Math.max(...Object.values(rows).map((bars) => Math.max(...bars.map((bar) => bar[2]))));
  const range = (from, to) => ({ since: clockText(Math.floor(from)), until: clockText(Math.ceil(to)) });

  function lane(source, bars) {
    const brush = el("div", { class: "brush", hidden: true });
    // Single visits that overlap lie one below another, and a bar for many is as high as they are many.
    const ends = [], levels = new Map(bars.toSorted((a, b) => a[0] - b[0]).map((bar) => {
      const free = ends.findIndex((end) => end <= bar[0]), level = free >= 0 ? free : ends.length < LEVELS ? ends.length : ends.indexOf(Math.min(...ends));
      ends[level] = bar[1];
      return [bar, level];
    }));
    const wide = bars.some(([began, ended, , id]) => id && share(ended) - share(began) > 0.01), step = 24 / ends.length;
    const path = bars.map((bar) => {
      const [top, bottom] = wide ? [levels.get(bar) * step + 1.5, (levels.get(bar) + 1) * step - 1.5] : [16 - 14 * Math.sqrt(bar[2] / most), 23];
      return `M${1000 * share(bar[0])} ${bottom}V${top}H${1000 * share(bar[1]) + 0.01}V${bottom}z`;
    });
    const node = el("div", { class: wide && ends.length > 2 ? "lane tall" : "lane", "data-source": source },
      svg("svg", { viewBox: "0 0 1000 24", preserveAspectRatio: "none", "aria-hidden": true }, svg("path", { d: path.join("") })), brush);
    const timeAt = ({ clientX }) => {
      const { left, width } = node.getBoundingClientRect();
      return since + (until - since) * Math.min(Math.max((clientX - left) / width, 0), 1);
    };
    const near = (event) => {
      const time = timeAt(event), { top, height } = node.getBoundingClientRect(), level = Math.floor((ends.length * (event.clientY - top)) / height);
      const distance = ([began, ended]) => Math.max(began - time, time - ended, 0), reach = (8 * (until - since)) / node.clientWidth;
      const close = bars.filter((bar) => distance(bar) <= reach), under = close.filter((bar) => !distance(bar));
      const pointed = under.filter((bar) => wide && levels.get(bar) === level);
      return pointed.length ? pointed.slice(0, 1) : under.length ? under : close;
    };
    let pressed = null;
    node.onpointerdown = (event) => {
      pressed = event;
      node.setPointerCapture(event.pointerId);
    };
    node.onpointermove = (event) => {
      const time = timeAt(event), visits = near(event).reduce((sum, bar) => sum + bar[2], 0);
      node.title = `${clockText(time).replace("T", " ")}${visits ? `: ${counted(visits, "visit")}` : ""}`;
      if (!pressed) return;
      const [from, to] = [timeAt(pressed), time].sort((a, b) => a - b);
      Object.assign(brush.style, { left: place(from), right: `calc(100% - ${place(to)})` });
      brush.hidden = false;
    };
    node.onpointercancel = () => ([pressed, brush.hidden] = [null, true]);
    node.onpointerup = (event) => {
      const [start, bars] = [pressed, near(event)];
      node.onpointercancel();
      if (!start) return;
      if (Math.abs(event.clientX - start.clientX) > 4) narrow(range(...[timeAt(start), timeAt(event)].sort((a, b) => a - b)));
      else if (bars.length === 1 && bars[0][3]) location.hash = link("shot", bars[0][3]);
      else if (bars.length) narrow({ source, ...range(Math.min(...bars.map((bar) => bar[0])), Math.max(...bars.map((bar) => bar[1]))) });
    };
    return [el("button", { title: `Only ${source}`, onclick: () => narrow({ source }) }, labelOf(source)), node];
  }

  const days = [...new Set([since, until].map((time) => clockText(time).slice(0, 10)))].join(" to ");
  return el("section", { class: "panel timeline", "aria-label": "Timeline" },
    Object.entries(rows).flatMap(([source, bars]) => lane(source, bars)), el("span"), axis(since, until, place),
    muted(`${days}, in each camera's own time. Drag to narrow it.`, more > 0 && ` ${counted(more, "quieter source")} not shown.`));
}
