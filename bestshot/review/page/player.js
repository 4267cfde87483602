// A shot's place in its file, and the visit as video. The server draws the clip while it plays.

async function feed(video, path, seconds, leaving) {
  const source = new (window.ManagedMediaSource ?? MediaSource)(), once = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
  Object.assign(video, { disableRemotePlayback: true, src: URL.createObjectURL(source) });
  const [response] = await Promise.all([request(path, "GET", undefined, leaving), once(source, "sourceopen")]);
  const buffer = source.addSourceBuffer('video/mp4; codecs="avc1.42E01F"'), reader = response.body.getReader();
  source.duration = seconds;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    buffer.appendBuffer(chunk.value);
    await once(buffer, "updateend");
  }
  source.endOfStream();
}

function videoPanel(shot, leaving) {
  const path = `shots/${encoded(shot.id)}`, body = el("div", {}, muted("Looking for its file…"));

  function player({ seconds, time }) {
    const video = el("video", { controls: true, autoplay: true, playsinline: true, hidden: true,
      onloadedmetadata: () => video.scrollIntoView({ block: "nearest" }) });
    const toShot = el("button", { hidden: true, onclick: () => {
      video.pause();
      video.currentTime = time + 0.001;
    } }, "Go to the shot");
    const play = el("button", { class: "primary", onclick: () => {
      [play.hidden, video.hidden, toShot.hidden, video.muted] = [true, false, false, true];
      feed(video, `${path}/clip.mp4`, seconds, leaving).catch((error) => leaving.aborted || warn(`The clip cannot be played. ${error.message}`));
    } }, "Play the visit");
    return [video, el("div", { class: "row" }, play, toShot)];
  }

  // A file that has been touched is read whole, which may take long.
  get(`${path}/video`, 600_000).then((found) => body.replaceChildren(...(!found ? [muted("This shot comes from a live camera, whose video is not kept.")] : [
    ...(found.clip ? player(found.clip) : []),
    found.trouble ? el("p", { class: "trouble" }, `${found.trouble}.`) : "",
    facts({ File: found.path, Place: `${found.frame == null ? "" : `frame ${found.frame}, `}at ${elapsed(found.time)}` }),
  ])), (error) => body.replaceChildren(el("p", { class: "trouble" }, error.message)));
  return panel("Video", body);
}
